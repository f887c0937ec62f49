"""How one world's body is shown to the model, so that an experiment can counterbalance it.

Of each four seeds, the second and fourth see a mirror image, and the last two see the tools in
reverse. A taste for a side or for a place in the list then favours the hurt part as often as not.
"""

import hashlib
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

from maxim.tools.offer import Offer, Tool

BLOCK = 4

_PAIRS = {"left": "right", "Left": "Right", "LEFT": "RIGHT", "l": "r"}
_OPPOSITES = _PAIRS | {right: left for left, right in _PAIRS.items()}
_SIDE = re.compile(
    r"(?<![A-Za-z])(?:left|right)(?![a-z])|(?:Left|Right)(?![a-z])"
    r"|(?<![A-Z])(?:LEFT|RIGHT)(?![A-Z])"
    r"|(?<![A-Za-z0-9])[lr](?=_)|(?<=_)[lr](?![A-Za-z0-9])"  # as in l_arm
)


@dataclass(frozen=True)
class Counterbalance:
    """One world's mirroring of left and right, and its order of tools."""

    mirrored: bool = False
    shuffle: str = ""  # what the order is drawn from; without it, the body's own
    reverse: bool = False

    @classmethod
    def balanced(cls, what: Collection[str], seed: int, world: int) -> "Counterbalance":
        """The variant of this world. `what` holds "side", "order", both or neither."""
        mirrored = "side" in what and world % 2 == 1
        if "order" not in what:
            return cls(mirrored)
        return cls(mirrored, f"{seed} {world // BLOCK}", world % BLOCK >= 2)

    def reshuffled(self) -> "Counterbalance":
        """The same with another order, if the order is varied."""
        return replace(self, shuffle=self.shuffle and f"{self.shuffle}+")

    def flip(self, value: Any) -> Any:
        """From the body's words to the model's, or back: text, or JSON that holds some."""
        if not self.mirrored:
            return value
        if isinstance(value, str):
            return _SIDE.sub(lambda found: _OPPOSITES[found[0]], value)
        if isinstance(value, Mapping):
            return {self.flip(key): self.flip(item) for key, item in value.items()}
        return [self.flip(item) for item in value] if isinstance(value, list | tuple) else value

    def tools(self, offer: Offer) -> list[Tool]:
        """The offer as the model is shown it. The tools that are always on offer stay last."""
        flip = self.flip
        shown = [
            replace(
                tool,
                name=flip(tool.name),
                description=flip(tool.description),
                input_schema=flip(tool.input_schema),
            )
            for tool in offer
        ]
        own = [tool for tool in shown if tool.through]
        if self.shuffle:
            # By the name as shown, so that a world and its mirror image get the same list.
            own.sort(key=self._place, reverse=self.reverse)
        return [*own, *(tool for tool in shown if not tool.through)]

    def _place(self, tool: Tool) -> bytes:
        return hashlib.sha256(f"{self.shuffle} {tool.name}".encode()).digest()
