"""Making the robot stand still, and making sure that it does. Nothing here cuts torque."""

import time
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from maxim.backends.reachy.job import MotionJob
from maxim.backends.reachy.limbs import BASE, SERVOS, STRAINING, TOUCHING
from maxim.backends.reachy.state import StateTracker
from maxim.errors import DeviceError

if TYPE_CHECKING:
    from maxim.backends.reachy.client import ReachyClient

_CONFIRM_SECONDS = 1.5
_PRESSING = 0.02  # radians
_STILL = 0.05  # m/s and rad/s


def brake(client: "ReachyClient", jobs: Sequence[MotionJob], everything: bool) -> None:
    """Stop the limbs of stopped `jobs`, or all. Raises a DeviceError unless that is confirmed."""
    moved = [limb for job in jobs for limb in job.limbs]
    limbs = sorted(client.limbs) if everything else moved

    def cancel() -> None:
        if everything:
            client.cancel_all()
        if BASE in moved:
            client.roll(0.0, 0.0, 0.0)
        if not everything:
            for limb in limbs:
                client.cancel(limb)

    in_flight = [job for job in jobs if job.wire.locked()]
    cancel()
    if in_flight:
        # A command that was on its way may arrive after the cancel. It has a deadline.
        for job in in_flight:
            with job.wire:
                pass
        cancel()
    deadline = time.monotonic() + _CONFIRM_SECONDS
    while True:
        limbs = [limb for limb in limbs if not _is_still(client, limb, limb in moved)]
        if not limbs:
            return
        if time.monotonic() > deadline:
            raise DeviceError(f"it goes on moving {', '.join(limbs)}")
        time.sleep(0.02)
        cancel()


def _is_still(client: "ReachyClient", limb: str, ours: bool) -> bool:
    if limb == BASE and ours and not client.odometry().speed < _STILL:
        return False
    return client.is_idle(limb)


def ease(
    client: "ReachyClient", limbs: Collection[str], tracker: StateTracker
) -> dict[str, list[str]]:
    """Hold a blocked joint where it is, or it would go on pushing, and leap once it is freed.

    A gripper is meant to squeeze, and is eased only once it has jammed.
    Returns, by limb, the joints that were jammed rather than merely behind.
    """
    jammed = {}
    for limb, state in client.states().items():
        if limb not in limbs or tracker.is_lost(limb):
            continue
        if limb not in SERVOS and not tracker.is_jammed(limb):
            continue
        behind = [j for j, at in state.present.items() if abs(state.goal[j] - at) > STRAINING]
        blocked = {*behind, *state.stuck(TOUCHING)}
        # A slow motion that is cancelled early has pushed as hard, with less of a gap to show.
        pressing = state.stuck(_PRESSING) if tracker.is_saturated(limb) else []
        if blocked:
            client.set_goal(limb, {**state.goal, **{j: state.present[j] for j in blocked}})
        if state.jammed or pressing:
            jammed[limb] = state.jammed or pressing
    return jammed
