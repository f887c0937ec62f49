from dataclasses import replace

import numpy as np
import pytest

from maxim.agents.base import Agent
from maxim.draws import Draws
from maxim.loop.ablation import FULL_ABLATION
from maxim.loop.records import FeedbackBatch
from maxim.runtime.factory import scenario_runner
from maxim.scenarios.scenario import load_scenario
from tests.backends.slow import Slow
from tests.loop.watching import Watcher, watch

LEARNER = {"kind": "learner"}
HURT = [{"at": 0, "set": "left_arm", "value": 0.45}]


def choices(watched, world=slice(None)):
    return np.array([step.calls.tools[world] for step in watched.steps])


def run(ablation, wrap=lambda agent: agent, worlds=200, **keys):
    keys = {"body": "four_limb", "agent": LEARNER, "ticks": 40, "events": HURT, **keys}
    scenario, draws, watcher = load_scenario(keys), Draws(0, worlds), Watcher()
    agent = scenario.make_agent(draws)
    scenario_runner(scenario, draws, ablation=ablation).run([watcher], agent=wrap(agent))
    return agent, choices(watcher)


def test_without_cues_an_injury_changes_nothing():
    assert np.array_equal(run(FULL_ABLATION)[1], run(FULL_ABLATION, events=[])[1])


def test_it_does_not_read_the_bodys_state():
    class Blindfolded(Agent):
        def __init__(self, agent):
            self.agent, self.learn = agent, agent.learn

        def decide(self, percepts):
            return self.agent.decide(replace(percepts, readings=None))

    learning = replace(FULL_ABLATION, feedback=True)
    assert np.array_equal(run(learning)[1], run(learning, Blindfolded)[1])


def test_a_worse_phrase_is_heeded_more():
    def share(value, heed=1):
        events = [{"at": 0, "set": "left_arm", "value": value}]
        shown = replace(FULL_ABLATION, phrases=True)
        return (run(shown, events=events, agent={**LEARNER, "heed": heed})[1] == 0).mean()

    assert 0 < share(0.35) < share(0.5) / 2 < 0.05
    assert share(0.35, heed=0) == pytest.approx(0.25, abs=0.02)


def test_a_lesson_carries_to_the_same_part_and_no_further():
    # Only the first tool ever hurts, and every call succeeds.
    parts = {
        "arm": {"affordances": {"sting": {"self_effect": {"sore": 1}}, "wave": {}}},
        "leg": {"affordances": {"kick": {}}},
    }
    mode = {"name": "ouch", "trigger": "sore > 0.5"}
    sensors = {"sore": {"range": [0, 1], "initial": 0}}
    entity = {"name": "bot", "sensors": sensors, "modulators": parts, "failure_modes": [mode]}
    _, chosen = run(
        replace(FULL_ABLATION, feedback=True),
        worlds=4000,
        body={"entity": entity},
        events=[],
        ticks=2,
    )
    sting, wave, kick = np.bincount(chosen[1, chosen[0] == 0])[:3]
    assert sting < wave < 0.75 * kick
    agent, _ = run(replace(FULL_ABLATION, feedback=True), body={"entity": entity}, events=[])
    assert not agent.part_bias[1].any()
    assert not agent.tool_bias[2].any()


def test_a_world_of_a_batch_equals_that_world_alone():
    keys = {"agent": LEARNER, "ticks": 60, "events": [*HURT, {"at": 30, "repair": "left_arm"}]}
    batch = watch(worlds=200, **keys)
    for world in (0, 7, 199):
        assert np.array_equal(choices(batch, world), choices(watch(first_world=world, **keys), 0))


def test_a_loose_cable_teaches_nothing():
    scenario = load_scenario({"body": "two_arm", "agent": LEARNER, "ticks": 2})
    events = [{"at": 1, "sensor": "left_arm.temperature", "fault": "dropout"}]
    watched = watch(Slow(), agent=LEARNER, worlds=30, ticks=3, events=events)
    (ended,) = [each for each in watched.steps[1].ended if "unknown_reading" in each.reasons]
    agent = scenario.make_agent(Draws(0, 30))
    agent.learn(FeedbackBatch(1, [ended], watched.steps[1].pain))
    assert not agent.part_bias.any()


@pytest.mark.parametrize(("parallel", "calls"), [(False, 1), (True, 2)])
def test_it_makes_one_motion_at_a_time_unless_told_otherwise(parallel, calls):
    assert len(watch(Slow(), agent={**LEARNER, "parallel": parallel}, ticks=2).ended()) == calls
