"""The backend that starts a twin of its own."""

import pytest

import maxim
from maxim.backends.reachy.twinned import TwinnedReachy
from maxim.body.compiler import load_model
from maxim.errors import DeviceError
from tests.backends.reachy.driving import connected, until


def test_a_program_has_the_vendors_twin_its_state_and_a_repair_that_powers_the_part(
    sdk, tmp_path, monkeypatch, caplog
):
    # The twin's process must import nothing from the working folder.
    (tmp_path / "maxim.py").write_text("raise SystemExit('a script of the same name')")
    monkeypatch.chdir(tmp_path)
    scenario = {
        "body": "reachy2",
        "backend": "reachy",
        "backend_options": {"vendor": True, "kinematic": True},
        "ticks": 9999,
        "dt": 0.02,
        "events": [
            {"at": 0, "audit": "neck", "status": "SensorError"},
            {"at": 0, "audit": "right_arm", "status": "SensorError"},
            {"when": "joint.neck_yaw.position > 0.2", "set": "antennas", "value": 0},
        ],
        "expect": [{"sometime": True, "field": "joint.neck_yaw.position", "min": 0.25}],
    }

    def offered():
        robot.wait(0.02)
        return {tool.name.removeprefix("reachy_") for tool in robot.percept.tools}

    def looks():
        return robot.call("reachy_look_at", {"y": 0.3}).outcome == "done"

    with maxim.simulate(scenario) as robot:
        assert robot.percept.state["tip.neck.z"] == pytest.approx(1.12)
        until(lambda: not {"look_at", "move_right"} & offered())
        assert "move_antennas" in offered()
        robot.apply({"repair": "neck"})
        until(looks)
        assert {"move_left", "move_right", "move_antennas"} & offered() == {"move_left"}
    assert "constant 40 °C" in caplog.text
    assert robot.result.passed, robot.result.expectations


def test_only_a_twin_may_answer(twin, monkeypatch):
    monkeypatch.setattr(TwinnedReachy, "_start_twin", lambda self: twin.port)
    monkeypatch.setattr("maxim.backends.reachy.link.TWIN_SERIAL", "not what answers")
    with (
        pytest.raises(DeviceError, match="a robot answers there"),
        connected(TwinnedReachy(), load_model("reachy2")),
    ):
        pass
