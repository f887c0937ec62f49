import gc
import math

import pytest

import maxim
from maxim.backends import Ending, Endings, Measurement, Reading
from maxim.loop.records import PerceptBatch
from maxim.runtime.clock import short_pauses
from tests.backends.slow import Slow
from tests.loop.watching import HEAT, LEFT, RIGHT, arm, script, watch


def sensing(measure):
    backend = Slow()
    backend.sense = lambda now: {HEAT: each} if (each := measure(now)) else {}
    return backend


def test_a_part_is_busy_until_its_motion_ends():
    watched = watch(Slow(), ticks=7, agent=script((0, LEFT), (1, LEFT), (2, RIGHT), (3, LEFT)))
    assert watched.summary() == [
        (1, 1, "refused", "busy"),
        (0, 3, "done", ""),
        (2, 5, "done", ""),
        (3, 6, "done", ""),
    ]
    assert f"left_arm is busy with {LEFT}" in watched.ended()[0][2].message
    assert [len(step.under_way) for step in watched.steps] == [1, 0, 1, 1, 0, 0, 0]


def test_a_motion_claims_the_parts_that_it_also_moves():
    body = arm(lift={"motion": {"kind": "drive", "wheels": ["hand"], "distance": 1}})
    body["entity"]["modulators"]["hand"] = {"affordances": {"grip": {}}}
    agent = script((0, "bot_grip"), (1, "bot_lift"), (3, "bot_lift"), (4, "bot_grip"))
    summary = watch(Slow(measures=()), body=body, agent=agent).summary()
    assert [made for made, _, _, reason in summary if reason == "busy"] == [1, 4]


@pytest.mark.parametrize(
    ("event", "reason", "words"),
    [
        ({"set": "left_arm", "value": 0.1}, "disabled", "does not respond"),
        ({"sensor": HEAT, "fault": "dropout"}, "unknown_reading", "cannot be sensed"),
    ],
)
def test_a_motion_stops_in_the_tick_that_its_tool_is_lost(event, reason, words):
    backend = Slow()
    watched = watch(backend, agent=script((0, LEFT), (1, RIGHT)), events=[{"at": 2, **event}])
    assert watched.summary() == [(0, 2, "cancelled", reason), (1, 4, "done", "")]
    assert words in watched.ended()[0][2].message
    assert ("cancel", LEFT) in backend.history


def test_a_recovery_motion_goes_on_while_its_part_is_disabled():
    events = [{"at": 1, "set": "left_arm", "value": 0}]
    watched = watch(Slow(), agent=script((0, "robot_release_left")), events=events)
    assert watched.summary() == [(0, 3, "done", "")]


def test_a_motion_times_out_and_the_last_one_ends_with_the_run():
    backend = Slow(ticks=99, measures=())
    agent = script((0, "bot_lift"), (3, "bot_lift"))
    watched = watch(backend, body=arm(lift={"timeout": 0.3}), agent=agent)
    assert watched.summary() == [(0, 3, "timed_out", "deadline"), (3, 5, "cancelled", "run_ended")]
    assert backend.history.count(("cancel", "bot_lift")) == 2


def test_the_ending_of_a_cancelled_motion_is_dropped():
    backend = Slow()
    backend.cancel = lambda world, affordance: None
    events = [{"at": 1, "set": "left_arm", "value": 0}]
    watched = watch(backend, agent=script((0, LEFT)), events=events)
    assert watched.summary() == [(0, 1, "cancelled", "disabled")]


def test_self_effect_follows_success_and_stays_in_range():
    body = arm(lift={"self_effect": {"stamina": -0.75}})
    agent = script((0, "bot_lift"), (2, "bot_lift"))
    slow = watch(Slow(2, ()), body=body, agent=agent)
    assert slow.series("stamina") == [1, 1, 0.25, 0.25, 0, 0]
    assert watch(body=body, agent=agent).series("stamina") == [1, 0.25, 0.25, 0, 0, 0]


def test_a_failed_call_has_no_effect_and_keeps_the_backends_words():
    backend = Slow(measures=())
    backend.write = lambda now, new: Endings.of(Ending(c, "failed", "slip", "Oops.") for c in new)
    body = arm(lift={"self_effect": {"stamina": -0.5}})
    watched = watch(backend, body=body, agent=script((0, "bot_lift")))
    assert watched.series("stamina")[-1] == 1
    assert str(watched.ended()[0][2]) == "failed: Oops."


def test_a_measurement_is_good_up_to_exactly_its_max_age():
    watched = watch(sensing(lambda now: Measurement(25, 0.0, max_age=0.3)))
    assert watched.series("left_arm.integrity") == [1, 1, 1, 1, 0, 0]


@pytest.mark.parametrize(
    "measurement",
    [None, *(Measurement(*each) for each in [(math.nan, 0), (999, 0), (25, 1e9), (25, math.nan)])],
)
def test_a_measurement_that_cannot_be_trusted_is_unknown(measurement):
    watched = watch(sensing(lambda now: measurement), agent=script((0, LEFT)))
    assert math.isnan(watched.series(HEAT)[0])
    assert watched.summary() == [(0, 0, "refused", "unknown_reading")]


@pytest.mark.parametrize("injury", [{"damage": HEAT, "amount": 0.5}, {"set": HEAT, "value": 65}])
def test_an_injury_caps_a_measured_vital_until_repair(injury):
    backend = sensing(lambda now: Measurement(71 if round(now * 10) == 3 else 25, now))
    watched = watch(backend, events=[{"at": 1, **injury}, {"at": 5, "repair": "left_arm"}])
    assert watched.series("left_arm.integrity") == pytest.approx([1, 0.5, 0.5, 0.2, 0.5, 1])
    assert watched.series(HEAT) == [25, 25, 25, 71, 25, 25]


@pytest.mark.parametrize("kind", [maxim.DeviceError, KeyboardInterrupt])
@pytest.mark.parametrize("method", ["connect", "activate", "read", "write", "halt"])
def test_the_backend_is_halted_and_closed_after_any_exception(method, kind):
    def fail(*_):
        raise kind("boom")

    backend = Slow()
    setattr(backend, method, fail)
    with pytest.raises(kind):
        watch(backend)
    expected = ["close"] if method in ("connect", "halt") else ["halt", "close"]
    assert backend.history[-len(expected) :] == expected


def test_a_crashing_agent_halts_a_moving_robot():
    backend = Slow()
    with pytest.raises(maxim.MaximError, match="IndexError in decide at tick 1"):
        watch(backend, lambda seed: lambda percept: [LEFT][percept.tick])
    assert backend.history[-3:] == [(LEFT, {"height": 0.5}), "halt", "close"]


def test_an_agent_that_only_waits_keeps_no_past_ticks_alive():
    alive = []

    def decide(percept):
        if percept.tick in (10, 200):
            gc.collect()
            alive.append(sum(isinstance(each, PerceptBatch) for each in gc.get_objects()))

    with short_pauses():  # so that only new objects are searched
        maxim.run({"body": "two_arm", "ticks": 201}, agent=lambda seed: decide)
    assert alive[1] <= alive[0]


def test_a_fault_is_seen_although_the_backend_reuses_its_mapping():
    backend, faults = Slow(measures=()), {}

    def read(now):
        if now:
            faults["left_arm"] = "overcurrent"
        return Reading(faults=faults)

    backend.read = read
    assert watch(backend, agent=script((0, LEFT), (2, LEFT))).summary() == [
        (0, 1, "cancelled", "latched_fault"),
        (2, 2, "refused", "latched_fault"),
    ]
