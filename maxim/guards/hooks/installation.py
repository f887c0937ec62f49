"""Putting the hooks into a host's project settings, and finding them there."""

import json
import re
import shlex
import shutil
from pathlib import Path
from typing import Any, NamedTuple

from maxim.errors import MaximError, suggest
from maxim.files.atomic import write_atomically
from maxim.files.text import read_text
from maxim.guards import constants
from maxim.guards.hooks.shell import command_line

SETTINGS_FILES = {"claude": ".claude/settings.json", "codex": ".codex/hooks.json"}
HOSTS = (*SETTINGS_FILES, "kilo")


class Hook(NamedTuple):
    """One of our commands, and the host's event that runs it."""

    event: str
    name: str  # as in `maxim NAME`
    options: tuple[str, ...]

    @property
    def command(self) -> str:
        return command_line(*self.name.split(), *self.options)


class Installation(NamedTuple):
    """What one host's settings hold. Hooks are given by their events."""

    host: str
    file: Path
    installed: list[str]
    missing: list[str]
    problems: list[str]


def hooks_for(host: str) -> list[Hook]:
    """The hooks that a host needs. Raises `MaximError` for an unknown host."""
    if host not in HOSTS:
        raise MaximError(f'no host "{host}". {suggest(host, HOSTS)}')
    form = ("--format", host)
    after = ["PostToolUse", "PostToolUseFailure"] if host == "claude" else ["PostToolUse"]
    return [
        Hook("PreToolUse", "hook panic", form),
        *(Hook(event, "hook paralysis", form) for event in after),
        Hook("UserPromptSubmit", "panic watch", ("--detach",)),
    ]


def install(host: str, project: Path) -> bool:
    """Add the missing hooks to a project's settings, and correct those whose program has moved.

    Returns:
        Whether the file changed.

    Raises:
        MaximError: The file cannot be parsed or written. It is then unchanged.
    """
    hooks, file = hooks_for(host), project / SETTINGS_FILES[host]
    settings = _read(file)
    before = json.dumps(settings)
    for hook in hooks:
        found = _find(settings, hook)
        for handler, program in found:
            # One that still starts may be the user's own wording, with options of their own.
            if not _starts(program):
                handler["command"] = hook.command
        if not found:
            seconds = constants.HOOK_TIMEOUT_SECONDS
            handler = {"type": "command", "command": hook.command, "timeout": seconds}
            settings.setdefault("hooks", {}).setdefault(hook.event, []).append({"hooks": [handler]})
    if json.dumps(settings) == before:
        return False
    text = json.dumps(settings, indent=2, ensure_ascii=False) + "\n"
    write_atomically(file, text.encode(errors="backslashreplace"))
    return True


def installed_hooks(folder: Path) -> list[Installation]:
    """For each host, its nearest settings file from `folder` upward, if any. It only reads."""
    folder = folder.absolute()
    found = []
    for host, name in SETTINGS_FILES.items():
        files = (place / name for place in (folder, *folder.parents))
        file = next((file for file in files if file.is_file()), None)
        if file:
            found.append(_inspect(host, file))
    return found


def _inspect(host: str, file: Path) -> Installation:
    result = Installation(host, file, [], [], [])
    try:
        settings = _read(file)
    except MaximError as error:
        return result._replace(problems=[str(error)])
    for hook in hooks_for(host):
        programs = [program for _, program in _find(settings, hook)]
        (result.installed if programs else result.missing).append(hook.event)
        for program in programs:
            if not _starts(program):
                result.problems.append(f"{file}: {hook.event} runs {program}, which is not there.")
    return result


def _find(settings: dict[str, Any], hook: Hook) -> list[tuple[dict[str, Any], str]]:
    """The handlers that run this hook, each with the program that it starts."""
    ours = re.compile(rf"""(?:^|[\s/\\'"])maxim(?:\.exe)?['"]?\s+{hook.name}(?:\s|$)""")
    found = []
    for group in settings.get("hooks", {}).get(hook.event, []):
        handlers = group.get("hooks") if isinstance(group, dict) else None
        for handler in handlers if isinstance(handlers, list) else []:
            command = handler.get("command") if isinstance(handler, dict) else None
            if isinstance(command, str) and ours.search(command):
                found.append((handler, _program(command)))
    return found


def _program(command: str) -> str:
    try:
        return shlex.split(command)[0]
    except ValueError:
        return command


def _starts(program: str) -> bool:
    """Only a full path can be judged: the rest depends on the host's environment."""
    return not Path(program).is_absolute() or shutil.which(program) is not None


def _read(file: Path) -> dict[str, Any]:
    text = read_text(file) if file.exists() else ""
    try:
        settings = json.loads(text.rstrip() or "{}", object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise _refusal(f"{file}:{error.lineno}", f"not JSON: {error.msg}") from error
    except (ValueError, RecursionError) as error:
        raise _refusal(file, str(error)) from error
    if not isinstance(settings, dict):
        raise _refusal(file, "not a JSON object")
    events = settings.get("hooks", {})
    if not isinstance(events, dict):
        raise _refusal(file, '"hooks" is not an object')
    for hook in hooks_for("claude"):
        if not isinstance(events.get(hook.event, []), list):
            raise _refusal(file, f'"hooks.{hook.event}" is not a list')
    return settings


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Writing the file back would drop the first of two equal keys."""
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if key in fields:
            raise ValueError(f'"{key}" is given twice')
        fields[key] = value
    return fields


def _refusal(place: object, cause: str) -> MaximError:
    return MaximError(f"{place}: {cause}. The file is unchanged: correct it, then try again.")
