"""The files that ship with Maxim, and finding a file by name."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from maxim.errors import MaximError, closest, suggest

SUFFIXES = (".yaml", ".yml", ".json")
_KINDS = ("scenario", "body", "rig")  # in the order in which messages list them
NOUNS = {
    "bodies": "body",
    "configs": "configuration",
    "sims": "scenario",
    "hardware/rigs": "rig",
    "hardware/boards": "board script",
    "hardware/devices": "profile",
}


def library_root() -> Path:
    """The wheel's copy of the data folders, or else the checkout."""
    package = Path(__file__).parent
    packaged = package / "_library"
    return packaged if packaged.is_dir() else package.parent


def library_files(shelf: str) -> dict[str, Path]:
    """The files on one shelf, such as `bodies`, by name."""
    return {path.stem: path for path in sorted((library_root() / shelf).glob("*.yaml"))}


def find_file(
    reference: str | os.PathLike[str],
    shelf: str,
    folders: Iterable[Path],
    but_not: Path | None = None,
) -> Path:
    """Look in `folders`, then in the library. The file's suffix may be left out.

    `but_not` is the referring file: a `panda.yaml` that names `panda` means the library's.
    """
    name = os.fspath(reference)
    folders = list(folders)
    itself = None
    in_library = [library_root() / shelf, library_root()]
    for folder in [*folders, *in_library]:
        # "arm.yaml" means the user's file: a library one of that name would hide a wrong path.
        exact = [] if folder in in_library and shelf not in Path(name).parts else [""]
        for suffix in [*exact, *SUFFIXES, *map(str.upper, SUFFIXES)]:
            path = folder / os.path.expanduser(name + suffix)  # noqa: PTH111 (never raises)
            if os.path.isfile(path):  # noqa: PTH113 (never raises)
                if not (suffix and but_not and path.samefile(but_not)):
                    return path
                itself = path
    if itself:
        return itself
    if any(os.path.isdir(folder / name) for folder in folders):  # noqa: PTH112
        raise MaximError(f'"{name}" is a folder, not a {NOUNS[shelf]} file.')
    nearby = [
        os.fspath(Path(name).parent / path.name)
        for folder in folders[:1]
        if os.path.isdir(parent := (folder / name).parent)  # noqa: PTH112
        for path in sorted(parent.glob("*"))
        if path.suffix.lower() in SUFFIXES
    ]
    hint = suggest(name, [*library_files(shelf), *nearby])
    raise MaximError(f'no {NOUNS[shelf]} "{name}", as a file or in the library. {hint}')


def find_on_shelves(reference: str | os.PathLike[str], shelves: Sequence[str]) -> Path:
    """A file from the current folder, or else from the first of these shelves that has it."""
    name = os.fspath(reference)
    for shelf in shelves:
        with suppress(MaximError):
            return find_file(name, shelf, [Path()])
    *others, last = (noun for noun in _KINDS if noun in map(NOUNS.get, shelves))
    nouns = f"{', '.join(others)} or {last}"
    if os.path.isdir(name):  # noqa: PTH112 (never raises)
        raise MaximError(f'"{name}" is a folder. Name a {nouns} file.')
    near = closest(name, [known for shelf in shelves for known in library_files(shelf)])
    hint = f'Did you mean "{near}"?' if near else "See: maxim list"
    raise MaximError(f'no {nouns} "{name}", as a file or in the library. {hint}')
