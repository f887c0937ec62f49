"""The array backend: no physics, and thousands of worlds at once."""

from collections.abc import Collection

import numpy as np

from maxim.arrays import frozen
from maxim.backends.protocol import NOTHING_READ, Binding, Commands, Endings, Reading
from maxim.body.model import Affordance
from maxim.outcomes import DONE, FAILED, REFUSED

_OUTCOMES = frozen([DONE, FAILED], np.int8)
_REASONS = frozen(["", "faltered"], object)


class ArrayBackend:
    """A call ends in its own tick, and succeeds with a probability equal to its integrity."""

    def __init__(self) -> None:
        self._active = False
        self._tick = 0

    def bind(self, binding: Binding) -> Collection[str]:
        self._binding = binding
        return ()

    def connect(self) -> None:
        self.reset()

    def activate(self) -> None:
        self._active = True

    def reset(self) -> None:
        self._tick = 0

    def read(self, now: float) -> Reading:
        return NOTHING_READ

    def write(self, now: float, commands: Commands) -> Endings | None:
        tick, self._tick = self._tick, self._tick + 1
        worlds, tools = commands.worlds, commands.affordances
        if not self._active:
            refused = np.full(len(worlds), REFUSED, dtype=np.int8)
            return Endings(worlds, tools, refused, np.full(len(worlds), "inactive", dtype=object))
        # The true state decides, whatever a faulty sensor says of it.
        integrity = self._binding.state.assess().tool_integrity[tools, worlds]
        luck = self._binding.draws.uniform(tick, "success", worlds)
        failed = (luck >= integrity).view(np.int8)
        return Endings(worlds, tools, _OUTCOMES.take(failed), _REASONS.take(failed))

    def cancel(self, world: int, affordance: Affordance) -> None:
        """Nothing outlasts its tick, so there is nothing to stop."""

    def halt(self) -> None:
        self._active = False

    def close(self) -> None:
        self.halt()
