"""What the shell offers for an argument that is a path or a library name."""

import re
from collections.abc import Callable
from pathlib import Path

from maxim.library import SUFFIXES, library_files

# A shell evaluates what it is offered, so other names are left to its own completion of paths.
_PLAIN = re.compile(r"\w[\w.+-]*")


def names_in(*shelves: str) -> Callable[[str], list[str]]:
    """For Typer's `autocompletion`."""

    def complete(incomplete: str) -> list[str]:
        shipped = (name for shelf in shelves for name in library_files(shelf))
        names = [name for name in shipped if name.startswith(incomplete)]
        # A shell completes paths only if it is offered nothing, so a name must not hide them.
        return names and sorted({*names, *_paths_here(incomplete)})

    return complete


def _paths_here(start: str) -> list[str]:
    return [
        path.name + "/" * path.is_dir()
        for path in Path().iterdir()
        if path.name.startswith(start) and _PLAIN.fullmatch(path.name)
        if path.is_dir() or path.suffix.lower() in SUFFIXES
    ]
