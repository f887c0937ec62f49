"""How outdated the agent's context is. It only gets worse until the next `orient`."""

from itertools import groupby

from maxim.guards import constants as c
from maxim.guards.records import Call
from maxim.guards.state import PanicState, RecentCall


def switches(state: PanicState) -> int:
    """The changes of module among the calls in the window."""
    return sum(recent.switched for recent in state.window)


def density(state: PanicState) -> float:
    """Switches as a share of a full window, from 0 to 1."""
    return switches(state) / c.WINDOW


def oscillation(state: PanicState) -> float:
    """The share of moves between modules that go straight back, from 0 to 1."""
    modules = (recent.module for recent in state.window if recent.module is not None)
    entries = [module for module, _ in groupby(modules)]
    returns = [entry == before for before, entry in zip(entries, entries[2:], strict=False)]
    return sum(returns) / len(returns) if returns else 0.0


def locality(state: PanicState) -> float:
    """From 0, for an agent that jumps about, to 1 for one that keeps to a module."""
    spread = min(1, c.LOCALITY_DENSITY_WEIGHT * density(state))
    return (1 - spread) * (1 - min(1, oscillation(state)))


def grade(state: PanicState) -> str:
    """ "fresh", "degraded" or "stale"."""
    if state.depth:
        return "stale"
    return "degraded" if state.degraded else "fresh"


def add_call(state: PanicState, call: Call, load: int, now: float) -> None:
    """Add a call and its load to the window. `now` is in seconds."""
    switched = call.module is not None and state.module not in (None, call.module)
    if call.module is not None:
        state.module = call.module
    recent = RecentCall(
        call.tool, call.module, switched, call.ok, call.ok and call.kind == "action"
    )
    state.window = (*state.window, recent)[-c.WINDOW :]
    state.load += load
    last = state.switch_loaded_at
    if switched and (last is None or now - last >= c.SWITCH_LOAD_EVERY):
        state.load += c.SWITCH_LOAD
        state.switch_loaded_at = now
    worsen(state, now)


def worsen(state: PanicState, now: float) -> None:
    """Apply the thresholds of age, load and density."""
    age, load, spread = now - state.fresh_at, state.load, density(state)
    if age >= c.DEGRADED_AGE or load >= c.DEGRADED_LOAD or spread >= c.DEGRADED_DENSITY:
        state.degraded = True
    if age >= c.STALE_AGE or load >= c.STALE_LOAD or spread >= c.STALE_DENSITY:
        depth = 1 + (load >= c.DEPTH_2_LOAD) + (load >= c.DEPTH_3_LOAD)
        state.depth = max(state.depth, depth)


def add_burst(state: PanicState) -> None:
    """Count a retry burst, which takes a stale and scattered agent to the greatest depth."""
    if state.depth and locality(state) < c.LOW_LOCALITY:
        state.depth = c.MAX_DEPTH


def refresh(state: PanicState, now: float) -> None:
    """Reset freshness, as an `orient` does."""
    state.fresh_at, state.load, state.degraded, state.depth = now, 0, False, 0
    state.window, state.module, state.switch_loaded_at = (), None, None
