import os
import sys

import pytest

from tests.sweeps.project import Project


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))  # Ray keeps a token there
    for name in [name for name in os.environ if name.startswith("RAY_")]:
        monkeypatch.delenv(name)
    yield (made := Project(tmp_path))
    (tmp_path / "stalled").unlink(missing_ok=True)
    for process in made.started:
        with process:
            process.kill()
    for name in ("agent", "habits"):
        if str(tmp_path) in str(getattr(sys.modules.get(name), "__file__", "")):
            del sys.modules[name]
