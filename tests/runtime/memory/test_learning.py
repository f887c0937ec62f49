"""The learner across runs."""

import shutil
from pathlib import Path

import pytest

from maxim.draws import Draws
from maxim.memory.store import MemoryStore
from maxim.runtime.factory import scenario_runner
from maxim.scenarios.scenario import load_scenario
from tests.rigs.bench import rig, running, until
from tests.runtime.memory.stored import FILE, items, remembering, run, setting

TOOL, LEARNER = "robot_push_left", {"kind": "learner"}
HURT, REPAIR = setting("left_arm", 0.55), {"at": 0, "repair": "left_arm"}


def learn(*events, ticks=40, **keys):
    return run(*events, body="four_limb", agent=LEARNER, ticks=ticks, **keys)


def attempts(result):
    return sum(result.calls.get(TOOL, {}).values())


def test_memory_halves_the_early_attempts_on_a_hurt_part_also_after_compaction():
    """Every run sets the same health at tick 0, so carried wear makes no difference to it."""
    data = {"body": "four_limb", "agent": LEARNER, "events": [setting("left_arm", 0.7)]}
    first, second = (load_scenario(data | {"ticks": ticks}) for ticks in (20, 10))

    def attempts_of(scenario, seed, memory=None):
        runner = scenario_runner(scenario, Draws(seed))
        if memory:
            runner.remember(memory)
        result = runner.run()
        assert result.integrity["left_arm"] == 0.7  # on offer, and with no felt phrase
        return attempts(result)

    without = remembered = compacted = 0
    for seed in range(32):
        Path(FILE).unlink(missing_ok=True)
        attempts_of(first, seed, FILE)
        with MemoryStore.open(shutil.copy(FILE, "compacted.db")) as store:
            assert store.compact().folded
        without += attempts_of(second, 100 + seed)
        remembered += attempts_of(second, 100 + seed, FILE)
        compacted += attempts_of(second, 100 + seed, "compacted.db")
    assert 0 < 2 * remembered <= without
    assert compacted == remembered


@pytest.mark.parametrize("how", ["repaired", "replaced", "repaired between runs"])
def test_an_avoidance_has_evidence_and_is_unlearned_once_the_part_is_sound(how):
    tried = learn(HURT)
    (avoidance,) = items(tag="rejected-path")
    assert (avoidance.subject, avoidance.data["part"]) == (TOOL, "left_arm")
    assert avoidance.data["painful"] == attempts(tried) > 0
    if how == "repaired between runs":  # as a measured part is, with no change to feel in the run
        with MemoryStore.open(FILE) as store:
            store.forget(item.id for item in store.active(tag="wear"))
    options = {"replaced": ["left_arm"]} if how == "replaced" else {}
    again = learn(*[REPAIR] * (how == "repaired"), options=options)
    assert attempts(again) >= 0.8 * attempts(learn(memory=None))
    assert again.integrity["left_arm"] == 1
    assert not items(tag="rejected-path")
    assert items(tag="rejected-path", with_superseded=True)


def test_good_calls_by_another_agent_lift_an_avoidance():
    learn(HURT)
    script = {"kind": "scripted", "calls": [{"at": 0, "every": 1, "tool": TOOL}]}
    assert run(body="four_limb", agent=script).memory.recalled.rejected_paths == [TOOL]
    assert items(tag="rejected-path")
    run(REPAIR, body="four_limb", agent=script)
    assert not items(tag="rejected-path")


def test_another_body_is_matched_by_name_and_the_rest_is_reported_and_kept(caplog):
    learn(HURT)
    before = [item for item in items(load_bearing=True) if item.subject == TOOL]
    other = run(agent=LEARNER)
    assert other.memory.recalled.wear == {"left_arm.structure": 0.55}
    assert other.memory.recalled.learned_values == 1
    assert f"{TOOL} (not in body two_arm)" in other.memory.recalled.unfit
    assert "but not used" in caplog.text
    assert [item for item in items(load_bearing=True) if item.subject == TOOL] == before


def test_a_rig_that_is_not_activated_teaches_the_learner_nothing_lasting():
    with running(rig(agent=LEARNER), activate=False, before=remembering) as ran:
        until(lambda: ran.monitor.ended)
    assert items("episodic")[0].outcome == "refused"
    assert not items(load_bearing=True)
