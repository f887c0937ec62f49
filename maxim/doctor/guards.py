"""The guards' settings and state, and the hooks in a host's settings."""

import os
from pathlib import Path

from maxim.doctor.check import Check
from maxim.doctor.commands import edit, maxim, quoted, set_aside
from maxim.errors import MaximError
from maxim.guards import constants as c
from maxim.guards.guard import Guards
from maxim.guards.hooks.installation import Installation, installed_hooks
from maxim.guards.settings import settings_problems
from maxim.guards.state import decode_state, read_small
from maxim.guards.watch.gryph import find_gryph
from maxim.home import guard_folder


def guards() -> Check:
    folder = guard_folder()
    if problems := settings_problems(file := folder / c.SETTINGS_FILE):
        return Check("fail", " ".join(problems), edit(file))
    status = Guards.in_folder(folder).status()
    if status.mode == c.OFF:
        return Check("pass", f"mode={c.OFF}: the panic guard is not in use.")
    if not os.access(folder, os.W_OK | os.X_OK):
        detail = f"{folder} cannot be written, so the panic guard counts nothing."
        return Check(
            "fail", detail, f"sudo chown -R $USER {quoted(folder)} && chmod u+rwx {quoted(folder)}"
        )
    if trouble := _state_trouble(folder / c.STATE_FILE):
        return trouble
    watcher = "" if find_gryph() else " Without gryph, shell activity is not watched."
    detail = f"mode={status.mode} level={status.level} score={status.score:.0f} in {folder}."
    if status.level:
        return Check("warn", detail + watcher, maxim("panic", "orient"))
    return Check("pass", detail + watcher)


def _state_trouble(file: Path) -> Check | None:
    try:
        if (data := read_small(file)) is not None and decode_state(data) is None:
            return Check("warn", f"{file} is corrupt, so the guard starts afresh.", set_aside(file))
    except OSError as error:
        return Check(
            "fail", f"{file}: cannot read this: {error.strerror or error}.", set_aside(file)
        )
    except MaximError as error:
        return Check("fail", str(error), set_aside(file))
    return None


def hooks() -> Check:
    checks = [_host(each) for each in installed_hooks(Path()) if each.installed or each.problems]
    if not checks:
        return Check("pass", "none is installed. Only an outside agent's host needs them.")
    statuses = {check.status for check in checks}
    return Check(
        "fail" if "fail" in statuses else "warn" if "warn" in statuses else "pass",
        " ".join(check.detail for check in checks),
        " && ".join(check.remediation for check in checks if check.remediation) or None,
    )


def _host(found: Installation) -> Check:
    host, file, installed, missing, problems = found
    if not installed:  # the file cannot be read, and may have nothing to do with Maxim
        return Check("warn", " ".join(problems), edit(file))
    install = f"(cd {quoted(file.parent.parent)} && {maxim('hook', 'install', host)})"
    if problems:
        return Check("fail", " ".join(problems), install)
    if missing:
        return Check("warn", f"{file} lacks the hook for {', '.join(missing)}.", install)
    return Check("pass", f"{host} has all {len(installed)} in {file}.")
