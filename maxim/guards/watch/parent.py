"""The process that the watcher lives and dies with."""

import os
import subprocess
from pathlib import Path
from typing import NamedTuple


class Process(NamedTuple):
    """A running process."""

    pid: int
    parent: int
    started: str  # tells it from a later process with the same number
    command: str

    def is_alive(self) -> bool:
        now = look_up(self.pid)
        return now is not None and now.started == self.started


def find_host() -> Process | None:
    """The nearest ancestor that is more than a wrapper of this command, such as `sh -c`."""
    process = look_up(os.getppid())
    while process and "panic watch" in process.command:
        process = look_up(process.parent)
    return process


def look_up(pid: int) -> Process | None:
    """None once it has ended, even if nobody has collected its status."""
    try:
        state, process = _from_proc(pid) if Path("/proc/self/stat").exists() else _from_ps(pid)
    except (OSError, ValueError, subprocess.SubprocessError):
        return None
    return None if state.startswith("Z") else process


def _from_proc(pid: int) -> tuple[str, Process]:
    stat, command = (
        Path(f"/proc/{pid}/{name}").read_text(errors="replace") for name in ("stat", "cmdline")
    )
    state, parent, *rest = stat.rpartition(")")[2].split()
    return state, Process(pid, int(parent), rest[17], command.replace("\0", " "))


def _from_ps(pid: int) -> tuple[str, Process]:
    command = ["/bin/ps", "-ww", "-o", "stat=,ppid=,lstart=,args=", "-p", str(pid)]
    line = subprocess.check_output(command, env={"LC_ALL": "C"}, timeout=5)
    state, parent, *rest = line.decode(errors="replace").split()
    return state, Process(pid, int(parent), " ".join(rest[:5]), " ".join(rest[5:]))
