"""The backend that starts a twin of its own."""

import pytest

from maxim.backends.reachy.twinned import TwinnedReachy
from maxim.body.compiler import load_model
from maxim.errors import DeviceError
from tests.backends.reachy.driving import connected


def twinned():
    return connected(TwinnedReachy(kinematic=True), load_model("reachy2"))


def test_the_twin_imports_nothing_from_the_working_folder(sdk, tmp_path, monkeypatch):
    (tmp_path / "maxim.py").write_text("raise SystemExit('a script of the same name')")
    monkeypatch.chdir(tmp_path)
    with twinned() as backend:
        assert backend.is_twin


def test_only_a_twin_may_answer(twin, monkeypatch):
    monkeypatch.setattr(TwinnedReachy, "_start_twin", lambda self: twin.port)
    monkeypatch.setattr("maxim.backends.reachy.link.TWIN_SERIAL", "not what answers")
    with pytest.raises(DeviceError, match="a robot answers there"), twinned():
        pass
