import copy
import math

import numpy as np
import pytest
from pytest import approx

import maxim
from maxim.body.compiler import load_model
from maxim.body.state import BodyState


@pytest.fixture
def body():
    return maxim.load_body("two_arm")


def test_setting_a_modulator_sets_health_and_repair_restores_initial_values(body):
    arm = body.modulator("left_arm")
    body.set("left_arm", 0.25)
    body.set("stamina", np.float32(0.5))
    assert arm.vital_metrics == {"structure": 0.25, "temperature": 70}
    body.repair("left_arm")
    assert arm.vital_metrics == {"structure": 1, "temperature": 25}
    assert body.root.sensors == {"stamina": 0.5}
    body.repair()
    assert body.root.sensors == {"stamina": 1}


def test_vital_metrics_are_read_only(body):
    with pytest.raises(TypeError):
        body.modulator("left_arm").vital_metrics["structure"] = 0


def test_sensors_play_no_part_in_integrity(body):
    body.set("stamina", 0)
    assert {part.compute_integrity() for part in body.modulators.values()} == {1}


def test_the_weakest_part_on_a_route_counts(body):
    body.set("battery", 0.5)
    body.set("left_arm", 0.4)
    assert body.get_degraded_affordances() == approx(
        {
            "robot_reach_left": 0.4,
            "robot_grip_left": 0.4,
            "robot_reach_right": 0.5,
            "robot_grip_right": 0.5,
        }
    )
    assert body.modulator("left_gripper").compute_integrity() == 1


def test_paths_start_below_the_root_and_health_can_be_derived():
    parts = {"a": {"sensors": {"v": {}}}, "b": {"sensors": {"v": {}}}, "mind": {"abstract": True}}
    hand = {"name": "hand", "modulators": parts, "health": "derived", "health_weights": {"a": 3}}
    body = maxim.load_body({"entity": {"name": "robot", "children": [hand]}})
    body.set("hand.a.v", 0.2)
    assert list(body.modulators) == ["hand.a", "hand.b", "hand.mind"]
    assert body.root.children[0].health == approx(0.4)
    assert body.root.health is None


@pytest.mark.parametrize(
    ("method", "args", "message"),
    [
        ("set", ("left_amr", 0.5), 'no part "left_amr" in body two_arm. Did you mean "left_arm"'),
        ("set", ("left_arm.temp", 0.5), 'Did you mean "left_arm.temperature"'),
        ("set", ("left_arm", 1.5), "from 0 to 1"),
        ("set", ("left_arm", math.nan), "from 0 to 1"),
        ("set", ("stamina", "0.5"), "must be a number"),
        ("set", ("stamina", True), "must be a number"),
        ("set", ("stamina", 10**400), "too large"),
        ("set", (["stamina"], 1), "no part"),
        ("damage", ("left_arm", -2), "0 or more"),
        ("damage", ("left_arm", math.nan), "0 or more"),
        ("damage", ("left_arm", 0.1, 5), "type is text"),
        ("damage", ("stamina", 0.1), "no health to lose"),
        ("damage", ("robot", 0.1), "is an entity"),
        ("repair", ("leg",), "no part"),
        ("modulator", ("stamina",), "no part"),
        ("get_degraded_affordances", (30,), "from 0 to 1"),
    ],
)
def test_misuse_is_a_maxim_error_and_changes_nothing(body, method, args, message):
    with pytest.raises(maxim.MaximError, match=message):
        getattr(body, method)(*args)
    assert body.modulator("left_arm").vital_metrics == {"structure": 1, "temperature": 25}
    assert body.root.sensors == {"stamina": 1}


def test_worlds_times_vitals_is_limited():
    with pytest.raises(maxim.MaximError, match="limit of 50,000,000"):
        BodyState(load_model("two_arm"), worlds=10**12)


def test_a_measured_vital_starts_unknown_and_damage_caps_it_until_repair():
    model = load_model("two_arm")
    state, vital, part = BodyState(model), model.signal("battery.voltage"), model.part("battery")

    def integrity_at(volts):
        state.values[vital.row] = volts
        state.changed()
        return state.assess().integrity[part.index, 0]

    state.mark_measured([vital])
    assert state.assess().integrity[part.index, 0] == 0
    assert integrity_at(12.6) == 1
    state.damage(part, 0.4)
    assert (integrity_at(12.6), integrity_at(10.8)) == approx((0.6, 0.2))
    state.repair(part)
    assert integrity_at(12.6) == 1


def test_a_copy_can_be_assessed_while_the_original_is():
    meanwhile = []

    def interrupted(healths):  # as another thread might be
        while meanwhile:
            meanwhile.pop().compute_integrity()
        return 1.0

    parts = {
        "head": {"integrity": interrupted, "sensors": {"wear": {}}},
        "arm": {"sensors": {"wear": {}}},
    }
    body = maxim.load_body({"entity": {"name": "bot", "modulators": parts}})
    twin = copy.deepcopy(body)
    body.set("arm", 0.1)
    meanwhile.append(twin.modulator("arm"))
    assert body.modulator("arm").compute_integrity() == approx(0.1)
