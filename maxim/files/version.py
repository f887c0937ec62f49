"""The one check of a stored format's version."""

from typing import Any, TypeAlias

from maxim.errors import MaximError

Versions: TypeAlias = int | range
"""What this Maxim reads of a format: one version, or several, such as `range(1, 3)`."""


def check_version(found: Any, readable: Versions, place: object = "") -> int:
    """Return the version that a file states, if this Maxim reads it.

    Args:
        found: The version as the file has it, of any type.
        readable: The versions that can be read.
        place: What the error starts with, such as `file:line`.

    Raises:
        MaximError: It is newer, older, or no version at all.
    """
    if found in _as_range(readable):
        return int(found)
    if isinstance(found, int):
        refuse_newer(found, readable, place)
    raise _mismatch(found, readable, place, "Correct the number.")


def refuse_newer(found: float, readable: Versions, place: object = "", advice: str = "") -> None:
    """Raise `MaximError` for a newer version only, where any other fault has a cure of its own.

    `advice` is a further sentence for the message. What is no number raises `TypeError`.
    """
    if found > _as_range(readable)[-1]:
        cure = f"It comes from a newer Maxim. Upgrade Maxim to read it. {advice}"
        raise _mismatch(found, readable, place, cure.rstrip())


def _as_range(readable: Versions) -> range:
    return range(readable, readable + 1) if isinstance(readable, int) else readable


def _mismatch(found: object, readable: Versions, place: object, cure: str) -> MaximError:
    versions = _as_range(readable)
    known = f"version {versions[0]}"
    if len(versions) > 1:
        known = f"versions {versions[0]} to {versions[-1]}"
    cause = f"format version {found!r}, and this Maxim reads {known}. {cure}"
    return MaximError(f"{place}: {cause}" if place else cause)
