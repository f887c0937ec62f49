"""The memory store's counts and health. It is opened read-only."""

import os
from pathlib import Path

from maxim.doctor.check import Check
from maxim.doctor.commands import maxim, quoted, set_aside
from maxim.memory.database import StoreAbsent, StoreBusy, StoreDamaged, StoreError
from maxim.memory.inspection import inspect
from maxim.memory.items import COMPACT_REMEDIATION, PRUNABLE_MEMORY_WARN_THRESHOLD
from maxim.memory.store import default_path


def memory_integrity(chosen: Path | None) -> Check:
    path = (chosen or default_path()).absolute()
    try:
        counts = inspect(path)
    except StoreAbsent:
        return Check("warn", f"not applicable: there is no memory store at {path}")
    except StoreBusy as error:
        return Check("warn", str(error))
    except StoreError as error:
        return Check("fail", str(error), _repair(path, error))
    detail = (
        f"decisions/active={counts.decisions} rejected_paths={counts.rejected_paths} "
        f"episodes={counts.episodes} skills/procedural={counts.skills} "
        f"prunable={counts.prunable} in {path}."
    )
    if not counts.checked_whole:
        detail += " It is large, so a sample was checked."
    if counts.interrupted:
        detail += " A write was cut short, which the next run undoes."
    if counts.prunable <= PRUNABLE_MEMORY_WARN_THRESHOLD:
        return Check("pass", detail)
    return Check(
        "warn",
        f"{detail} {counts.prunable} prunable episodes are over the threshold of "
        f"{PRUNABLE_MEMORY_WARN_THRESHOLD}. Compaction folds them into totals for each tool.",
        COMPACT_REMEDIATION if chosen is None else _compaction_of(path),
    )


def _compaction_of(path: Path) -> str:
    _program, *arguments = COMPACT_REMEDIATION.split()
    return maxim(*arguments, "--memory", str(path))


def _repair(path: Path, error: StoreError) -> str | None:
    """None for a file that may be sound: another program's, or a newer Maxim's."""
    if os.path.isfile(path) and not os.access(path, os.R_OK):  # noqa: PTH113 (never raises)
        return f"chmod u+rw {quoted(path)}"
    return set_aside(path) if isinstance(error, StoreDamaged) else None
