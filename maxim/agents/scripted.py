"""An agent that makes set calls at set ticks, whether or not they are on offer."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from maxim.agents.base import Agent
from maxim.loop.records import CallBatch, PerceptBatch, ToolCall


class Cue(NamedTuple):
    ticks: range
    request: ToolCall


class ScriptedAgent(Agent):
    """Makes each cue's call in every world, and waits at every other tick."""

    follows_script = True

    def __init__(self, cues: Sequence[Cue], worlds: int) -> None:
        self._once = {cue.ticks[0]: cue.request for cue in cues if len(cue.ticks) == 1}
        self._repeated = [cue for cue in cues if len(cue.ticks) > 1]
        self._worlds = worlds

    def decide(self, percepts: PerceptBatch) -> CallBatch:
        repeated = (cue.request for cue in self._repeated if percepts.tick in cue.ticks)
        request = self._once.get(percepts.tick) or next(repeated, None)
        tool = percepts.table.index[request.tool] if request else percepts.table.wait
        requests = dict.fromkeys(range(self._worlds), request) if request else {}
        return CallBatch(np.full(self._worlds, tool, dtype=np.intp), requests)
