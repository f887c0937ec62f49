import random
import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import maxim
from tests.backends.slow import Slow, SlowDevice
from tests.loop.watching import HEAT, watch

SOMETIME = {"min": 0, "max": 10}
EVENTS = [
    {"at": SOMETIME, "damage": "left_arm", "amount": {"min": 0.3, "max": 1.5}, "over": 4},
    {"at": SOMETIME, "set": "battery", "value": {"min": 0.2, "max": 0.9}},
    {"at": SOMETIME, "sensor": HEAT, "fault": "noise", "amount": {"min": 1, "max": 30}},
    {"at": SOMETIME, "sensor": "right_arm", "fault": "dropout", "for": 3},
    {"at": SOMETIME, "sensor": "battery", "fault": "stuck", "for": 5},
    {"when": "left_arm.integrity < 0.5", "repeat": True, "after": 2, "repair": "left_arm"},
    {"when": "calls.right_arm >= 2", "damage": "right_arm", "amount": {"min": 0, "max": 1}},
]


def guesser(seed):
    generator = random.Random(seed)
    return lambda percept: generator.choice(percept.tools)


def story(world=0, slow=False, **keys):
    backend = Slow() if slow else None
    watched = watch(backend, ticks=20, thresholds={"margin": 0.05}, **keys)
    states = [
        (step.sensed.readings[:, world].tobytes(), step.sensed.status[:, world].tobytes())
        for step in watched.steps
    ]
    return states, sorted(map(repr, watched.ended(world)))


@settings(derandomize=True, deadline=None, max_examples=18, database=None)
@given(
    seed=st.integers(0, 2**63 - 1),
    events=st.lists(st.sampled_from(EVENTS), min_size=2, max_size=7),
    world=st.integers(0, 4),
    kind=st.sampled_from([(150, {}), (5, {}), (5, {"slow": True}), (5, {"factory": guesser})]),
)
def test_a_world_of_a_batch_equals_the_same_world_alone(seed, events, world, kind):
    keys = {"seed": seed, "events": events, **kind[1]}
    assert story(world, worlds=kind[0], **keys) == story(first_world=world, **keys)


@settings(derandomize=True, deadline=None, max_examples=2, database=None)
@given(seed=st.integers(0, 2**62))
def test_a_seed_replays_exactly_and_another_differs(seed):
    first = story(seed=seed, events=EVENTS)
    assert first == story(seed=seed, events=EVENTS)
    assert first != story(seed=seed + 1, events=EVENTS)
    assert first != story(seed=seed, events=EVENTS, first_world=1)


def test_a_repair_ends_the_ramp_on_its_part_and_no_other():
    ramps = [{"at": 1, "damage": arm, "amount": 2, "over": 18} for arm in ("left_arm", "right_arm")]
    scenario = {"body": "two_arm", "ticks": 20, "events": [*ramps, {"at": 2, "repair": "left_arm"}]}
    integrity = maxim.run(scenario).integrity
    assert integrity["left_arm"] == 1 and integrity["right_arm"] < 0.3


def test_noise_on_a_full_health_is_not_a_dropout():
    noise = {"at": 0, "sensor": "left_arm.structure", "fault": "noise", "amount": 0.001}
    expect = [{"healthy": "robot_reach_left"}]
    assert maxim.run({"body": "two_arm", "ticks": 20, "events": [noise], "expect": expect}).passed


def test_an_event_that_never_happens_is_reported(caplog):
    scenario = {
        "body": "two_arm",
        "ticks": 5,
        "events": [{"when": "stamina < 0", "repair": "robot"}],
    }
    maxim.run(scenario)
    assert "events[0].when: the condition was not met" in caplog.text
    scenario["events"][0]["after"] = 500
    with pytest.raises(maxim.MaximError, match="past the last tick"):
        maxim.run(scenario)


def test_a_robots_motion_keeps_its_deadline_while_the_agent_hangs(register_backend):
    robot, released, asked = SlowDevice(ticks=10**6, measures=()), threading.Event(), []
    register_backend("robot", lambda: robot)

    def decide(percept):
        asked.append(percept.tick)
        if len(asked) == 2:
            released.wait(5)
        return "robot_lift" if len(asked) == 1 else None

    arm = {"abstract": True, "affordances": {"lift": {"timeout": 0.05}}}
    body = {"entity": {"name": "robot", "modulators": {"arm": arm}}}
    result = maxim.run(
        {"body": body, "ticks": 60, "dt": 0.01, "backend": "robot"}, agent=lambda seed: decide
    )
    released.set()
    assert len(asked) == 2
    assert result.calls["robot_lift"]["timed_out"] == 1
    assert ("cancel", "robot_lift") in robot.history
