"""Runs a scenario given as keywords, and keeps all that happened."""

from maxim.draws import Draws
from maxim.runtime.clock import SimulatedClock
from maxim.runtime.factory import scenario_runner
from maxim.runtime.runner import Runner
from maxim.runtime.safety import SafetyPolicy
from maxim.scenarios.scenario import load_scenario

LEFT, RIGHT = "robot_reach_left", "robot_reach_right"
HEAT = "left_arm.temperature"


class Watcher:
    def __init__(self):
        self.steps = []

    def observe(self, step):
        self.steps.append(step)

    def ended(self, world=0):
        """(tick made, tick ended, result) of every call but `wait`."""
        return [
            (int(batch.made_at[position]), step.tick, result)
            for step in self.steps
            for batch in step.ended
            for position in (batch.worlds == world).nonzero()[0]
            if (result := batch.result(position)).tool != "wait"
        ]

    def summary(self, world=0):
        return [(made, at, each.outcome, each.reason) for made, at, each in self.ended(world)]

    def series(self, path, world=0, of="sensed"):
        field = self.steps[0].sensed.model.field(path)
        return [float(getattr(step, of).read(field)[world]) for step in self.steps]


def script(*calls):
    keys = ("at", "tool", "args")
    return {"kind": "scripted", "calls": [dict(zip(keys, call, strict=False)) for call in calls]}


def watch(on=None, factory=None, first_world=0, **keys):
    """`on` is a backend object; without it the scenario's own is used."""
    scenario = load_scenario({"body": "two_arm", "ticks": 6, **keys}, agent=factory)
    spec, watcher = scenario.spec, Watcher()
    draws = Draws(spec.seed, spec.worlds, first_world)
    if on is None:
        runner = scenario_runner(scenario, draws)
    else:
        timing = {"clock": SimulatedClock(spec.dt), "ticks": spec.ticks}
        runner = Runner(scenario, on, draws, backend_name="own", safety=SafetyPolicy(), **timing)
    watcher.result = runner.run([watcher])
    return watcher


def arm(**affordances):
    """A body of one arm, with stamina and a vital that is its own health."""
    sensors = {"stamina": {"range": [0, 1], "initial": 1}}
    part = {"sensors": {"wear": {"range": [0, 1], "initial": 1}}, "affordances": affordances}
    return {"entity": {"name": "bot", "sensors": sensors, "modulators": {"arm": part}}}
