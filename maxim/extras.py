"""Optional dependencies, imported only on use."""

import importlib
from types import ModuleType

from maxim.errors import MaximError


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module that an extra provides.

    Raises:
        MaximError: If it is missing. The message says how to install `extra`.
    """
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MaximError(
            f'this needs the "{extra}" extra ({error}). '
            f'In a clone of Maxim, run: pip install ".[{extra}]"{_advice_without_clone(extra)}'
        ) from error


def _advice_without_clone(extra: str) -> str:
    """The extra's own packages, since pip would look for Maxim's name in a registry."""
    from importlib import metadata

    from packaging.requirements import Requirement

    try:
        listed = map(Requirement, metadata.requires("maxim-embodied") or ())
    except metadata.PackageNotFoundError:
        return ""
    wanted = [
        f'"{each.name}{each.specifier}"'
        for each in listed
        if each.marker and each.marker.evaluate({"extra": extra})
    ]
    return f"; elsewhere: pip install {' '.join(wanted)}" if wanted else ""
