"""Rig files and recordings of every version still open."""

import shutil
from pathlib import Path

import pytest

import maxim
from maxim.backends.replay.recording import Recording
from maxim.rigs.loading import load_rig
from maxim.runtime.factory import rig_runner

SAMPLES = Path(__file__).parent / "samples/v1"


@pytest.fixture
def recording(tmp_path):
    return Path(shutil.copytree(SAMPLES / "recording", tmp_path / "my recording"))


def test_a_rig_file_opens_unless_it_is_newer(tmp_path):
    path = Path(shutil.copy(SAMPLES / "rig.yaml", tmp_path))
    rig = load_rig(path)
    reachy, board, probe = rig.spec.devices
    assert (reachy.port, board.channels["temp"].invalid, probe.device_id) == (50052, (-127,), 7)
    assert (rig.scenario.spec.dt, rig_runner(rig, activate=True).safety.watchdog) == (0.04, 0.4)
    assert (rig.scenario.spec.thresholds.disable, rig.spec.events[0].damage) == (0.35, "neck")
    assert [reflex.tool for reflex in rig.auto_recover] == ["reachy_lower_right"]
    assert rig_runner(rig).rig.optional() == {"left_arm.temperature"}  # nothing is connected yet
    path.write_text(path.read_text().replace("version: 1", "version: 2"))
    with pytest.raises(maxim.MaximError, match="Upgrade"):
        load_rig(path)


def test_a_recording_replays_what_happened(recording):
    frames = list(Recording(recording / "readings.jsonl").frames())
    assert (frames[1].values, frames[3].values) == ([(72, 0.0131, 1)], [None])
    assert frames[8].caps == {"left_arm.temperature": 0.75}
    assert [frame.tick for frame in frames if frame.stop] == [9, 10, 11]
    scenario = recording / "replay.yaml"
    scenario.write_text(scenario.read_text().replace("# - ", "- "))
    result = maxim.run(scenario)
    assert (result.passed, result.ticks, len(result.expectations)) == (True, 15, 4)


def test_a_recording_of_version_2_replays_its_state():
    with maxim.simulate(SAMPLES.parent / "v2/recording/replay.yaml") as robot:
        angles = []
        for _ in range(6):
            robot.wait(0.02)
            angles.append(robot.percept.state["joint.spindle.position"])
    assert angles == [0.4, 0.8, 1.2, 1.6, 2, 2]


@pytest.mark.parametrize(
    ("encoding", "end"), [("utf-16", "\r\n"), ("utf-16-le", "\n\n"), ("utf-8-sig", " \r")]
)
def test_a_recording_may_be_saved_in_another_way(recording, encoding, end):
    path = recording / "readings.jsonl"
    clean = list(Recording(path).frames())
    path.write_bytes(path.read_text().replace("\n", end).encode(encoding))
    assert list(Recording(path).frames()) == clean


def test_a_line_that_is_not_text_is_named(recording):
    path = recording / "readings.jsonl"
    path.write_bytes(path.read_bytes().replace(b"-127", b"-127\xb0"))
    with pytest.raises(maxim.MaximError, match=r"jsonl:5: .* not text in UTF-8"):
        list(Recording(path).frames())
