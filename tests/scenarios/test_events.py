from math import nan

import numpy as np
import pytest

from tests.loop.watching import HEAT, LEFT, script, watch

BONE = "left_arm.structure"
HIT = {"damage": BONE, "amount": 0.25}
WARM = {"at": 3, "set": HEAT, "value": 40}
HOT = f"{HEAT} > 30"


def fault(kind, at=1, **keys):
    return {"at": at, "sensor": HEAT, "fault": kind, **keys}


@pytest.mark.parametrize(
    ("events", "path", "series"),
    [
        ([{"at": 2, **HIT}], BONE, [1, 1, 0.75, 0.75, 0.75, 0.75]),
        ([{"at": 5, "damage": "left_arm", "amount": 0.4, "type": "blunt"}], BONE, [1] * 5 + [0.6]),
        ([{"at": 5, "damage": "left_arm", "amount": 0.4}], HEAT, [25] * 5 + [59]),
        ([{"at": 1, "damage": BONE, "amount": 0.6, "over": 3}], BONE, [1, 0.8, 0.6, 0.4, 0.4, 0.4]),
        ([{"at": 0, "damage": BONE, "amount": 7}], BONE, [0] * 6),
        ([{"at": 0, "set": "left_arm", "value": 0.2}], HEAT, [71] * 6),
        ([WARM, {"at": 5, "repair": "robot"}], HEAT, [25, 25, 25, 40, 40, 25]),
        ([{"at": 0, "set": BONE, "value": 0.5}, {"at": 0, **HIT}], BONE, [0.25] * 6),
        ([{"at": 0, **HIT}, {"at": 0, "set": BONE, "value": 0.5}], BONE, [0.5] * 6),
        ([fault("dropout", **{"for": 2})], HEAT, [25, nan, nan, 25, 25, 25]),
        ([fault("stuck", **{"for": 4}), WARM], HEAT, [25, 25, 25, 25, 25, 40]),
        ([fault("stuck", amount=90)], HEAT, [25] + [90] * 5),
        ([fault("offset", amount=-5), WARM], HEAT, [25, 20, 20, 35, 35, 35]),
        ([fault("offset", amount=500)], HEAT, [25] + [nan] * 5),
        ([fault("dropout", 4), fault("offset", amount=5)], HEAT, [25, 30, 30, 30, nan, nan]),
        ([fault("dropout"), {"at": 2, "repair": "left_arm"}], HEAT, [25, nan, 25, 25, 25, 25]),
        ([WARM, {"when": HOT, **HIT}], BONE, [1, 1, 1, 1, 0.75, 0.75]),
        ([WARM, {"when": HOT, "after": 1, **HIT}], BONE, [1] * 5 + [0.75]),
        ([fault("offset", amount=50), {"when": HOT, **HIT}], BONE, [1] * 6),
        ([{"when": "calls.left_arm >= 2", **HIT}], BONE, [1, 1, 1, 0.75, 0.75, 0.75]),
    ],
)
def test_an_event_acts_before_its_tick(events, path, series):
    watched = watch(events=events, agent=script((0, LEFT), (2, "robot_grip_left")))
    assert watched.series(path) == pytest.approx(series, nan_ok=True)


@pytest.mark.parametrize(("repeat", "left"), [(False, 0.75), (True, 0.5)])
def test_repeat_fires_each_time_the_condition_becomes_true(repeat, left):
    heat = [{"at": at, "set": HEAT, "value": value} for at, value in [(0, 40), (3, 25), (4, 40)]]
    events = [*heat, {"when": HOT, "repeat": repeat, **HIT}]
    assert watch(ticks=9, events=events).series(BONE)[-1] == left


def test_noise_has_its_deviation_and_leaves_the_body_unharmed():
    steps = watch(worlds=4000, ticks=3, events=[fault("noise", amount=2)]).steps
    field = steps[0].sensed.model.field(HEAT)
    first, second = (step.sensed.read(field) for step in steps[1:])
    assert (first.mean(), first.std()) == pytest.approx((25, 2), abs=0.1)
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.05
    assert (steps[2].actual.read(field) == 25).all()


def test_each_world_draws_its_own_tick_and_amount():
    event = {"at": {"min": 1, "max": 3}, "damage": BONE, "amount": {"min": 0.2, "max": 0.4}}
    watched = watch(worlds=200, events=[event])
    drawn = {
        world: (step.tick, applied.details(world)["amount"])
        for step in watched.steps
        for applied in step.applied_events
        for world in applied.worlds.tolist()
    }
    ticks, amounts = zip(*drawn.values(), strict=True)
    assert (len(drawn), set(ticks)) == (200, {1, 2, 3})
    assert 0.2 <= min(amounts) < 0.21 < 0.39 < max(amounts) <= 0.4
    for world, (tick, amount) in drawn.items():
        assert watched.series(BONE, world) == pytest.approx([1] * tick + [1 - amount] * (6 - tick))


def test_a_scenarios_thresholds_replace_the_bodys():
    events = [{"at": at, "set": "left_arm", "value": v} for at, v in enumerate([0.4, 0.55, 0.6])]
    steps = watch(ticks=3, events=events, thresholds={"disable": 0.5, "margin": 0.1}).steps
    assert [LEFT in step.percepts.offer(0) for step in steps] == [False, False, True]
