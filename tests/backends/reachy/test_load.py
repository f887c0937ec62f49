"""Load in mA and in N·m: its shares, its unit, and readings that are only repeated."""

import itertools
import math
import random

import pytest

from maxim.backends.reachy.joint_map import JointMap
from maxim.backends.reachy.limbs import JOINTS, LimbState
from maxim.backends.reachy.loads import UnitCheck, Units, load_shares
from maxim.backends.reachy.monitors import RepeatCheck
from maxim.body.compiler import load_model
from maxim.errors import MaximError
from tests.backends.reachy.driving import operating, rig, sent, until, variant

ARM = JOINTS["r_arm"]
HANGING = {"r_shoulder_roll": 0.1745, "r_elbow_yaw": -0.1745}
HELD_OUT = HANGING | {"r_shoulder_pitch": -1.5}
WEIGHT = {"hanging": [0.0, -0.84], "held out": [-9.15, -2.34]}  # by PyBullet's inverse dynamics


@pytest.fixture(scope="module")
def joint_map():
    return JointMap(load_model("reachy2"))


def arm(load, pose=HANGING):
    present = dict.fromkeys(ARM, 0.0) | pose
    loads = dict.fromkeys(ARM, 0.0) | dict(zip(ARM, load, strict=False))
    return LimbState(True, True, present, present, loads)


def checked(joint_map, declared, *runs):
    check = UnitCheck(joint_map, declared)
    for count, state in runs:
        for _ in range(count):
            check.take({"r_arm": state})
    return check


@pytest.mark.parametrize(
    ("load", "shares"),
    [
        # The 2D driver sends 1.9 × (a + b, a - b) for motors that draw a and b mA.
        ([1.9 * 12000, 0], [1, 1, 0, 0, 0, 0, 0]),
        ([1.9 * 3000, 1.9 * 3000], [0.5, 0, 0, 0, 0, 0, 0]),
        ([0, 0, 1.9 * (600 - 1500), 1.9 * (600 + 1500)], [0, 0, 0.1, 0.25, 0, 0, 0]),
        # The 3D driver sends their sum about z, and for a tilt 1.5 × cot 54° of the busiest.
        ([0, 0, 0, 0, 0, 0, -7500], [0, 0, 0, 0, 1, 1, 1]),
        ([0, 0, 0, 0, 1.5 * 0.72654 * 1250, 0, 0], [0, 0, 0, 0, 0.5, 0.5, 0.5]),
    ],
)
def test_milliamps_become_shares_of_each_motors_current_limit(joint_map, load, shares):
    found = load_shares(arm(load), Units("mA", "mA"), joint_map.limits)
    assert [found[joint] for joint in ARM] == pytest.approx(shares, abs=1e-4)


@pytest.mark.parametrize(("name", "pose"), [("hanging", HANGING), ("held out", HELD_OUT)])
def test_the_weight_of_an_arm_tells_newton_metres(joint_map, name, pose):
    torques = [joint_map.kinematics.holding_torque(joint, pose) for joint in ARM[:2]]
    assert torques == pytest.approx(WEIGHT[name], abs=0.01)
    state = arm(WEIGHT[name], pose)
    assert checked(joint_map, None, (1, state)).is_pending  # never taken for a few mA
    found = checked(joint_map, None, (5, state))
    assert (found.units, found.is_pending, found.doubt) == (("Nm", "Nm"), False, "")
    assert '"load_unit: mA", but' in checked(joint_map, "mA", (5, state)).doubt


@pytest.mark.parametrize("declared", [None, "mA", "Nm"])
@pytest.mark.parametrize("load", [0.0, 0.0091, 9e6])
def test_a_raised_arm_whose_load_fits_no_unit_is_in_doubt(joint_map, declared, load):
    state = arm([load], HELD_OUT)
    assert checked(joint_map, declared, (1, state)).is_pending
    assert "no load_unit fits" in checked(joint_map, declared, (25, state)).doubt


def test_an_arm_that_is_raised_later_is_weighed_anew(joint_map):
    check = checked(joint_map, None, (9, arm([0.0])), (25, arm([0.0], HELD_OUT)))
    assert "no load_unit fits" in check.doubt


@pytest.mark.parametrize(
    ("unit", "runs"),
    [
        ("mA", [(99, arm([0.0]))]),  # friction holds it
        ("mA", [(99, arm([25.0, -18.0]))]),  # noise
        ("mA", [(5, arm([9000.0], HELD_OUT)), (99, arm([8.0], HELD_OUT))]),  # laid on a table
        ("Nm", [(5, arm(WEIGHT["hanging"])), (2, arm([500.0])), (1, arm([16.5]))]),  # a glitch
        ("mA", [(5, arm(WEIGHT["hanging"])), (5, arm([900.0]))]),  # a match by chance
    ],
)
def test_odd_readings_neither_change_the_unit_nor_cast_doubt_on_it(joint_map, unit, runs):
    for declared in (None, unit):
        check = checked(joint_map, declared, *runs)
        assert (check.units, check.is_pending, check.doubt) == ((unit, unit), False, "")


@pytest.mark.parametrize(
    ("units", "shoulder", "wrist"), [(("mA", "Nm"), 1140.0, 1.5), (("Nm", "mA"), 0.825, 1362.3)]
)
def test_wrists_may_send_another_unit_than_shoulders(joint_map, units, shoulder, wrist):
    state = arm([0, shoulder, 0, 0, 0, wrist])
    check = checked(joint_map, None, (25, state))
    assert (check.units, check.is_pending, check.doubt) == (units, False, "")
    shares = load_shares(state, check.units, joint_map.limits)
    found = [shares["r_shoulder_roll"], shares["r_wrist_pitch"]]
    assert found == pytest.approx([0.05, 0.5], abs=1e-3)
    for declared in ("mA", "Nm"):
        assert f'"load_unit: {declared}", but' in checked(joint_map, declared, (25, state)).doubt


def test_another_unit_is_refused_on_loading():
    with pytest.raises(MaximError, match="load_unit"):
        rig(1, load_unit="A")


@pytest.mark.parametrize(
    ("vendor", "serial", "percent"),
    [(True, None, 70), (False, None, 55), (False, "r2-7", 55)],
)
def test_a_rig_with_no_load_unit_works_on_either_robot(
    shared, monkeypatch, vendor, serial, percent
):
    if serial:  # so that nothing but its readings says what it sends
        monkeypatch.setitem(
            pytest.importorskip("maxim.twin.reports")._INFO, "serial_number", serial
        )
    quick = {"sensors": {"load": {"source": {"kind": "load", "smoothing": 0.02}}}}
    quick["affordances"] = {"posture_right": {"motion": {"speed": 1}}}
    with operating(rig(shared(vendor=vendor).port, variant(right_arm=quick))) as operator:
        assert operator.call("posture_right", name="held_out") == ("done", "")
        until(lambda: operator.value("right_arm.load") == pytest.approx(percent, abs=1.5))
        tools = len(operator.engine.model.affordances)
        assert all(len(offered) == tools for _, offered in operator.offers)


@pytest.mark.parametrize(("vendor", "declared", "sends"), [(True, "Nm", "mA"), (False, "mA", "Nm")])
def test_a_wrong_load_unit_is_named_before_anything_moves(shared, vendor, declared, sends):
    twin = shared(vendor=vendor, constant_temperatures=not vendor)
    with operating(rig(twin.port, load_unit=declared), park=True) as operator:
        until(lambda: "reachy_reach_right" not in operator.offered)
        for path in ("right_arm.load", "right_arm.temperature", "neck.load"):
            assert path not in operator.reading.measurements
            cause = operator.reading.causes[path]
            assert f"load_unit: {declared}" in cause and f"its load in {sends}" in cause
        assert operator.call("move_right") == ("refused", "unknown_reading")
    assert f"load_unit: {declared}" in operator.runner.supervisor.notes[0]


def test_only_a_limb_that_has_been_noisy_is_taken_to_repeat_itself():
    def repeats(loads):
        check, states = RepeatCheck(), [arm([load]) for load in loads]
        return [check.is_repeat(*pair) for pair in itertools.pairwise(states)]

    noise = random.Random(0)
    assert not any(repeats([700.0] * 200))
    assert not any(repeats([700 + 50 * math.exp(-n / 20) for n in range(200)] + [700.0] * 9))
    assert repeats([noise.gauss(700, 10) for _ in range(99)] + [700.0] * 3)[-3:] == [0, 1, 1]


def test_old_readings_under_new_stamps_become_unknown_and_latch_no_jam(twin):
    slow = variant(right_arm={"affordances": {"move_right": {"motion": {"speed": 0.1}}}})
    with operating(rig(twin.port, slow)) as operator:
        repeats = operator.runner.rig.devices[0]._tracker._repeats
        until(lambda: repeats["r_arm"]._reversals >= 20)
        twin.apply({"joint": "r_elbow_pitch", "fault": "locked", "announce": False})
        operator.start("move_right", elbow_pitch=-0.35)
        until(lambda: operator.value("right_arm.tracking_error") > 0.03)
        twin.apply({"link": "stale"})
        goals = sent(twin, "SendComponentsCommands")
        assert operator.ending("move_right") == ("cancelled", "unknown_reading")
        cause = until(lambda: operator.reading.causes.get("right_arm.load"))
        assert "sends the last readings again" in cause
        operator.ticks(10)
        assert not operator.reading.faults
        assert sent(twin, "SendComponentsCommands") == goals  # nor sent back to where it was
