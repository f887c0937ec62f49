"""A host's tool call, as the guards see it."""

import os
import re
from contextlib import suppress
from pathlib import Path

from maxim.guards import constants as c
from maxim.guards.hooks.payload import HookPayload, text_at
from maxim.guards.hooks.shell import is_orient
from maxim.guards.records import Call
from maxim.guards.settings import Settings, bare_name

SHELL = "Bash"
# Other hosts' names for the tools that the default lists know by Claude Code's.
_SAME_AS = {
    "apply_patch": "Edit",
    "MultiEdit": "Edit",
    "PowerShell": SHELL,
    **{name.lower(): name for name in (*c.READ_ONLY, *c.ACTIONS)},
}
_PATH_KEYS = ("file_path", "filePath", "notebook_path", "path")
_SUMMARY_KEYS = ("pattern", "query", "url", *_PATH_KEYS)
_LONGEST_PATH = 4096


def tool_of(payload: HookPayload) -> str:
    """The tool's name as the default lists know it."""
    tool = _SAME_AS.get(payload.tool, payload.tool)
    command = text_at(payload.arguments, "command")
    return c.ORIENT if tool == SHELL and is_orient(command, payload.cwd) else tool


def call_of(payload: HookPayload, settings: Settings, folder: Path) -> Call:
    """The finished call that a payload reports. `folder` is the workspace's `.maxim`."""
    tool = tool_of(payload)
    # A list that names the tool as the host does comes first.
    kind = settings.kind_of(payload.tool, _from_our_server(tool, folder))
    if tool == c.ORIENT or (kind == "neither" and tool != payload.tool):
        kind = settings.kind_of(tool)
    summary = " ".join(filter(None, (text_at(payload.arguments, key) for key in _SUMMARY_KEYS)))
    summary = summary.replace(f"{payload.cwd}{os.sep}", "")
    return Call(tool, kind, _top_folder(payload, folder), not payload.failed, summary)


def _from_our_server(tool: str, folder: Path) -> bool:
    """Users name the server as they like, so one that has served `sense_*` is remembered."""
    found = re.match(r"mcp__([\w-]{1,100}?)__", tool, re.ASCII)
    if not found:
        return False
    if "maxim" in re.split("[_-]", found[1].lower()):
        return True
    mark = folder / c.SERVERS_FOLDER / f"mcp__{found[1]}"
    with suppress(OSError):
        if bare_name(tool).startswith("sense_"):
            mark.parent.mkdir(parents=True, exist_ok=True)
            mark.touch()
        return mark.exists()
    return False


def _top_folder(payload: HookPayload, folder: Path) -> str | None:
    """None for a file at the project's top, since a glance at the README is no change of topic."""
    named = _path_named(payload)
    if not named or len(named) > _LONGEST_PATH:
        return None
    try:
        cwd, path = (Path(os.path.realpath(payload.cwd / each)) for each in (".", named))
    except ValueError:
        return None
    project = (
        folder.parent if folder.name == ".maxim" and cwd.is_relative_to(folder.parent) else cwd
    )
    if not path.is_relative_to(project):
        return str(Path(*path.parts[:2]))
    parts = path.relative_to(project).parts
    is_top_folder = len(parts) == 1 and os.path.isdir(path)  # noqa: PTH112
    return parts[0] if len(parts) > 1 or is_top_folder else None


def _path_named(payload: HookPayload) -> str:
    if payload.tool == "apply_patch":
        patch = text_at(payload.arguments, "command")
        found = re.search(r"^\*\*\* \w+ File: (.+)", patch, re.MULTILINE)
        return found[1].strip() if found else ""
    return next(filter(None, (text_at(payload.arguments, key) for key in _PATH_KEYS)), "")
