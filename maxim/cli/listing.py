"""What the library holds. It is read as it stands, so that listing needs no backend."""

from collections.abc import Callable
from typing import Any, TypeAlias

from maxim.files.document import Document
from maxim.library import library_files

_Data: TypeAlias = dict[str, Any]


def library_contents() -> dict[str, list[_Data]]:
    return {
        "bodies": _shelf("bodies"),
        "scenarios": _shelf("sims", _scenario),
        "rigs": _shelf("hardware/rigs", _rig),
        "profiles": _shelf("hardware/devices", lambda data: {"channels": list(data["channels"])}),
        "boards": _shelf("hardware/boards"),
        "configs": _shelf("configs"),
    }


def _shelf(shelf: str, details: Callable[[_Data], _Data] = lambda data: {}) -> list[_Data]:
    items = []
    for name, path in library_files(shelf).items():
        data = Document.read(path).data
        description = data.get("component", data).get("description", "").strip()
        items.append({"name": name, "description": description, **details(data), "path": str(path)})
    return items


def _scenario(data: _Data) -> _Data:
    backend = data.get("backend", "array")
    return {"body": _body(data), "backend": backend, "experiment": "experiment" in data}


def _rig(data: _Data) -> _Data:
    return {"body": _body(data), "devices": [device["kind"] for device in data["devices"]]}


def _body(data: _Data) -> str:
    return data["body"] if isinstance(data["body"], str) else ""
