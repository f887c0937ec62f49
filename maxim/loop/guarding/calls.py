"""From the engine's finished calls to the guards'."""

from collections.abc import Collection, Iterator

from maxim.body.model import BodyModel
from maxim.guards.records import Call
from maxim.guards.settings import Settings
from maxim.loop.motions import RUN_ENDED
from maxim.loop.records import Step
from maxim.tools.result import ToolResult


def guard_call(result: ToolResult, model: BodyModel, settings: Settings) -> Call | None:
    """None for a call that the end of the run cut short, which says nothing of the agent."""
    if result.reason == RUN_ENDED:
        return None
    affordance = model.by_tool.get(result.tool)
    module = model.parts[affordance.part].path if affordance else None
    kind = settings.kind_of(result.tool, affordance is not None)
    # Only a checklist quotes arguments, and only those that the gate has checked.
    args = result.args if kind == "read" and result.outcome != "refused" else {}
    summary = " ".join(f"{name}={value}" for name, value in args.items())
    return Call(result.tool, kind, module, result.ok, summary)


def finished_calls(
    step: Step, worlds: Collection[int], *, chosen_waits: bool
) -> Iterator[tuple[int, int, ToolResult]]:
    """The world, the tick in which it was made and the result, of each call that has just ended.

    An agent that is asked at every tick waits whenever it has nothing to do, which is no call.
    With `chosen_waits`, a `wait` that was asked for by name is one.
    """
    wait = step.percepts.table.wait
    for ended in step.ended:
        # A few worlds of a large batch must not cost a pass over all of it in Python.
        positions: Collection[int] = range(len(ended.worlds))
        if len(positions) > len(worlds):
            positions = [i for world in worlds for i in (ended.worlds == world).nonzero()[0]]
        for position in positions:
            world = int(ended.worlds[position])
            idle = ended.tools[position] == wait and not (
                chosen_waits and world in step.calls.requests
            )
            if world in worlds and not idle:
                yield world, int(ended.made_at[position]), ended.result(position)
