"""What needs no server: binding, the latch files, freshness and the heat model."""

import time

import pytest

from maxim.backends.reachy.joint_map import JointMap
from maxim.backends.reachy.latches import Latches
from maxim.backends.reachy.limbs import JOINTS, LimbState
from maxim.backends.reachy.spec import TWIN_SERIAL
from maxim.backends.reachy.state import StateTracker
from maxim.backends.reachy.vitals import VitalEstimator
from maxim.body.compiler import load_model
from maxim.errors import MaximError
from tests.backends.reachy.driving import rig

FAULT = {"r_arm": "OverTemperatureError"}


def joint_map_with(tmp_path, modulators):
    path = tmp_path / "b.yaml"
    path.write_text(f"component: {{extends: reachy2}}\nentity:\n  modulators:\n    {modulators}\n")
    return JointMap(load_model(path))


def motion(part, text):
    return f"{part}: {{affordances: {{odd: {{description: Odd, motion: {text}}}}}}}"


@pytest.mark.parametrize(
    ("modulators", "cause"),
    [
        (motion("right_arm", "{kind: pick, gripper: right_gripper}"), 'no "pick" motion'),
        (motion("neck", "{kind: reach, point: [1, 0, 0]}"), "neck cannot carry out"),
        (motion("neck", "{kind: move_joints, to: {neck_yaw: 90}}"), "neck_yaw cannot go to 90"),
        (motion("neck", "{kind: move_joints, to: {r_gripper: 0}}"), "not a joint of this part"),
        (motion("neck", "{kind: hold}"), "not a numeric parameter"),
        ("neck: {joints: [neck_yaw]}", "moves these together"),
    ],
)
def test_what_the_robot_cannot_do_is_refused_by_line(tmp_path, modulators, cause):
    with pytest.raises(MaximError, match=rf"b\.yaml:4: .*{cause}"):
        joint_map_with(tmp_path, modulators)


def test_it_leaves_other_vitals_to_other_devices(tmp_path):
    pack = "pack: {sensors: {charge: {range: [0, 1], source: battery}, status: {source: faults}}}"
    paths = {vital.path for vital, _ in joint_map_with(tmp_path, pack).vitals}
    assert "right_arm.status" in paths
    assert not {"pack.charge", "pack.status"} & paths


def test_the_urdf_is_read_however_it_was_saved(tmp_path):
    model = load_model("reachy2")
    text = (model.document.folder / model.physics.urdf).read_text(encoding="utf-8")
    (tmp_path / "own.urdf").write_bytes(f"{text}<!-- 42.5° -->".encode("cp1252", "replace"))
    (body := tmp_path / "b.yaml").write_text(
        "component: {extends: reachy2}\nphysics: {urdf: own.urdf}"
    )
    assert JointMap(load_model(body)).limits == JointMap(model).limits


def test_a_host_with_a_port_in_it_is_refused():
    with pytest.raises(MaximError, match="A port goes under"):
        rig(1, host="127.0.0.1:50051")


def test_a_fault_follows_the_serial_number_to_a_new_address(tmp_path):
    Latches(tmp_path, {"a:1"}).update("one", FAULT)
    moved, stranger = Latches(tmp_path, {"b:1"}), Latches(tmp_path, {"c:1"})
    moved.update("one", {})
    stranger.update("two", {})
    assert (list(moved.faults), stranger.faults, stranger.clear()) == (["r_arm"], {}, [])
    assert Latches(tmp_path, {"b:1"}).clear() == ["r_arm: OverTemperatureError"]
    moved.update("one", {})
    assert not moved.faults


def test_the_twin_and_a_robot_at_its_address_keep_their_own_faults(tmp_path):
    twin, robot = Latches(tmp_path, {"localhost:1"}), Latches(tmp_path, {"localhost:1"})
    twin.update(TWIN_SERIAL, {"neck": "OverCurrentError"})
    robot.update("one", FAULT)
    twin.update(TWIN_SERIAL, {})
    assert (list(twin.faults), list(robot.faults)) == (["neck"], ["r_arm"])
    assert twin.clear(only_twin=True) == ["neck: OverCurrentError"]
    assert robot.clear() == ["r_arm: OverTemperatureError"]


@pytest.mark.parametrize("text", ["", "[]", '{"version": 1}', "\0"])
def test_an_unreadable_record_faults_everything_and_is_kept(tmp_path, text):
    latches = Latches(tmp_path, {"a:1"})
    latches.update("one", FAULT)
    (record,) = tmp_path.rglob("*.json")
    record.write_text(text)
    latches.update("one", {})
    assert latches.faults.keys() == JOINTS.keys()
    assert latches.clear()
    latches.update("one", {})
    assert not latches.faults
    assert [path.read_text() for path in record.parent.iterdir()] == [text]


def test_an_unwritable_folder_faults_everything_and_loses_no_fault(tmp_path):
    (tmp_path / "faults").write_text("in the way")
    latches = Latches(tmp_path, {"a:1"})
    latches.update("one", FAULT)
    assert latches.faults.keys() == JOINTS.keys()
    (tmp_path / "faults").unlink()
    latches.update("one", {})
    assert list(latches.faults) == ["r_arm"]


def test_modelled_heat_never_falls_unobserved():
    joint_map = JointMap(load_model("reachy2"))
    estimator = VitalEstimator(
        joint_map.model.signal("right_arm.temperature"), ("r_arm",), joint_map.limits
    )

    def sample(torque, at):
        joint = "r_shoulder_pitch"
        state = LimbState(True, True, load={joint: torque}, temperature={joint: None})
        return estimator.sample([state], frozenset(), at)

    assert sample(0, 0.0) == 30
    assert sample(8.25, 0.01) == pytest.approx(30, abs=0.01)
    assert sample(0, 1e4) == pytest.approx(57.5)  # half the effort, all through the gap
    assert sample(0, 2e4) == pytest.approx(57.5)
    assert "no finite value" in sample(float("nan"), 2e4 + 0.01)
    assert 57 < sample(0, 2e4 + 0.1) < 57.49


@pytest.mark.parametrize(
    ("measured", "age", "degrees"), [(None, 0, 70), (None, 120, 44.7), (None, 1e5, 30), (35, 0, 35)]
)
def test_modelled_heat_resumes_from_an_earlier_run_as_it_has_cooled(measured, age, degrees):
    joint_map, joint = JointMap(load_model("reachy2")), "r_shoulder_pitch"
    estimator = VitalEstimator(
        joint_map.model.signal("right_arm.temperature"), ("r_arm",), joint_map.limits
    )
    assert estimator.resume(70, age)
    state = LimbState(True, True, load={joint: 0}, temperature={joint: measured})
    assert estimator.sample([state], frozenset(), 0.0) == pytest.approx(degrees, abs=0.1)
    assert (estimator.estimate is None) == bool(measured)


def test_only_an_advancing_timestamp_is_fresh_and_30_volts_is_no_reading(sdk):
    from reachy2_sdk_api.reachy_pb2 import ReachyState

    tracker = StateTracker(JointMap(load_model("reachy2_mobile")), "reachy", 60.0)

    def hear(seconds, volts):
        base = {"battery_level": {"level": {"value": volts}}}
        tracker.take_state(ReachyState(timestamp={"seconds": seconds}, mobile_base_state=base))
        measurements, causes = tracker.measure(time.monotonic())
        return causes.get("battery.voltage") or measurements["battery.voltage"].value

    assert isinstance(hear(5, 26), str)
    assert isinstance(hear(5, 26), str)
    assert hear(6, 25) == 25
    assert hear(6, 27) == 25
    assert "placeholder" in hear(7, 30)
    assert "has no r_arm" in tracker.measure(0.0)[1]["right_arm.status"]


def test_a_fault_on_a_full_disk_still_bars_the_next_run(tmp_path):
    resource = pytest.importorskip("resource")
    first, second = (Latches(tmp_path, {"robot:1"}) for _ in range(2))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        first.update("r2-7", {"r_arm": "OverCurrentError"})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    second.update("r2-7", {})
    assert "may hold a fault" in second.faults["r_arm"]
    first.update("r2-7", {})  # with room again, the run that saw it says which fault it was
    second.update("r2-7", {})
    assert list(second.faults) == ["r_arm"] and "OverCurrentError" in second.faults["r_arm"]
