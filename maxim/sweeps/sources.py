"""The user's Python code as text, so that it can be compared and sent to workers."""

import ast
import importlib.util
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from importlib.abc import MetaPathFinder, SourceLoader
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import NamedTuple


class ModuleSource(NamedTuple):
    """A module of the user's, as it was when the sweep began."""

    name: str
    file: str | None  # None for a package without __init__.py
    text: bytes
    folders: list[str] | None  # of a package


def gather_modules(name: str, folder: Path) -> list[ModuleSource]:
    """Read a module and what it imports, directly or not, apart from other installed packages.

    Nothing is imported. `folder` is searched first, then the current folder and `sys.path`.
    """
    roots = [str(folder.resolve()), str(Path.cwd()), *sys.path]
    own = name.partition(".")[0]
    found: dict[str, ModuleSource] = {}
    waiting = [name]
    while waiting:
        steps = waiting.pop().split(".")
        if steps[0] == "maxim":
            continue
        search = roots
        for depth in range(1, len(steps) + 1):
            dotted = ".".join(steps[:depth])
            if dotted not in found:
                module = _read(dotted, search, even_if_installed=steps[0] == own)
                if module is None:
                    break
                found[dotted] = module
                waiting += _imports(module)
            search = found[dotted].folders or []
    return sorted(found.values(), key=lambda module: module.name)


def _read(name: str, search: list[str], even_if_installed: bool) -> ModuleSource | None:
    if not even_if_installed and name.partition(".")[0] in sys.stdlib_module_names:
        return None
    spec = PathFinder.find_spec(name.rpartition(".")[2], search)
    if spec is None:
        return None
    # A namespace's list of folders is worked out again if the import caches change.
    folders = list(spec.submodule_search_locations or ()) or None
    place = Path(spec.origin or (folders or [""])[0])
    if not even_if_installed and {"site-packages", "dist-packages"} & set(place.parts):
        return None
    if spec.origin is None:
        return ModuleSource(name, None, b"", folders)
    return (
        ModuleSource(name, spec.origin, place.read_bytes(), folders)
        if place.suffix == ".py"
        else None
    )


def _imports(module: ModuleSource) -> Iterator[str]:
    package = module.name if module.folders else module.name.rpartition(".")[0]
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(module.text)):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                with suppress(ImportError):
                    relative = "." * node.level + (node.module or "")
                    base = importlib.util.resolve_name(relative, package)
                    yield from (f"{base}.{alias.name}" for alias in node.names)


class SentModules(MetaPathFinder, SourceLoader):  # type: ignore[misc]  # a clash in the stubs
    """Imports the text that was sent, whatever the worker's disk holds by now."""

    def __init__(self, modules: Iterable[ModuleSource]) -> None:
        self._modules: dict[str, ModuleSource] = {}
        for module in modules:
            self._modules.setdefault(module.name, module)

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        module = self._modules.get(fullname)
        if module is None:
            return None
        spec = ModuleSpec(fullname, self if module.file else None, origin=module.file)
        spec.submodule_search_locations = module.folders
        spec.has_location = bool(module.file)
        return spec

    def get_filename(self, fullname: str) -> str:
        return self._modules[fullname].file or ""

    def get_data(self, path: str) -> bytes:
        for module in self._modules.values():
            if module.file == path:
                return module.text
        return Path(path).read_bytes()
