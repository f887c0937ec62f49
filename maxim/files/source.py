"""From what a user names to its document."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from maxim.errors import MaximError
from maxim.files.document import Document
from maxim.library import NOUNS, find_file

Source = str | os.PathLike[str] | Mapping[str, Any]


def read_source(source: Source, shelf: str) -> Document:
    """A name on that shelf of the library, a path or a mapping."""
    if isinstance(source, Mapping):
        return Document.of(source)
    if isinstance(source, str | os.PathLike):
        return Document.read(find_file(source, shelf, [Path()]))
    raise MaximError(f"a {NOUNS[shelf]} is a library name, a path or a mapping, not {source!r}.")
