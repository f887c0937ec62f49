"""The backend that starts a twin of its own."""

import pytest

from maxim.backends.reachy.twinned import TwinnedReachy
from maxim.body.compiler import load_model
from maxim.draws import Draws
from maxim.errors import DeviceError
from maxim.loop.engine import Engine


def engine():
    return Engine(load_model("reachy2"), TwinnedReachy(kinematic=True), Draws(0))


def test_the_twin_imports_nothing_from_the_working_folder(sdk, tmp_path, monkeypatch):
    (tmp_path / "maxim.py").write_text("raise SystemExit('a script of the same name')")
    monkeypatch.chdir(tmp_path)
    with engine() as running:
        assert running.backend.is_twin


def test_only_a_twin_may_answer(twin, monkeypatch):
    monkeypatch.setattr(TwinnedReachy, "_start_twin", lambda self: twin.port)
    monkeypatch.setattr("maxim.backends.reachy.link.TWIN_SERIAL", "not what answers")
    with pytest.raises(DeviceError, match="a robot answers there"), engine():
        pass
