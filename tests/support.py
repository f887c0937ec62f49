"""What tests all over the suite share."""

import sys
import time
from pathlib import Path
from types import ModuleType


def until(condition, seconds=30):
    """Wait for a condition to be true, and return its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.002)
    return value


def write_package(folder, **backends):
    """Leave in `folder` what installing a package that registers these "module:name"s would."""
    name = "_".join(backends)
    info = Path(folder, f"{name}-1.dist-info")
    info.mkdir(parents=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
    lines = [f"{kind} = {target}\n" for kind, target in backends.items()]
    (info / "entry_points.txt").write_text("[maxim.backends]\n" + "".join(lines))


def register(monkeypatch, folder, name, factory):
    """Make a factory a registered backend, for the rest of a test."""
    module = ModuleType(f"registered_{name}")
    module.factory = factory
    monkeypatch.setitem(sys.modules, module.__name__, module)
    write_package(folder, **{name: f"{module.__name__}:factory"})
    monkeypatch.syspath_prepend(folder)
    return name
