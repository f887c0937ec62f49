"""Starting the watcher from a hook, which the host waits for."""

import os
import sys
from pathlib import Path

from maxim.files.lock import locked
from maxim.guards import constants as c
from maxim.guards.settings import load_settings


def is_watched(folder: Path) -> bool:
    """Whether a watcher runs for this `.maxim` folder."""
    lock = folder / c.WATCH_LOCK_FILE
    try:
        if lock.exists():
            with locked(lock, timeout=0):
                pass
    except OSError as error:
        return isinstance(error, TimeoutError)
    return False


def why_not_watch(folder: Path) -> str | None:
    """Why no watcher should start here, or None. It creates nothing."""
    if load_settings(folder).mode == c.OFF:
        return "the panic guard is off. Turn it on with: maxim panic mode advisory"
    if sys.platform == "win32":
        return "the watcher needs Linux or macOS."
    if is_watched(folder):
        return "this workspace has a watcher already."

    from maxim.guards.watch.gryph import find_gryph  # too slow to load for every hook

    return None if find_gryph() else "gryph is not installed."


def detach(folder: Path, options: list[str]) -> None:
    """Leave a watcher running for as long as the host does, if one is wanted."""
    if why_not_watch(folder):
        return

    import subprocess

    from maxim.guards.watch.parent import find_host

    host = find_host()
    if host:
        watch = ["panic", "watch", "--parent", str(host.pid), *options]
        subprocess.Popen(
            [sys.executable, "-P", "-m", "maxim", *watch],
            env={**os.environ, "MAXIM_HOME": str(folder)},
            # The host waits until its pipes close, and may kill the hook's process group.
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
