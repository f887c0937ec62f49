"""What a backend offers if there is something to look at. Looking never changes a run."""

from collections.abc import Sequence
from typing import Protocol, TypeAlias, runtime_checkable

from maxim.errors import MaximError

Colour: TypeAlias = tuple[float, float, float]  # red, green and blue, from 0 to 1


class WindowClosedError(MaximError):
    """The user's way to stop a run that they are watching, so it ends as Ctrl-C does."""

    exit_status = 130


class Camera(Protocol):
    def render(self, tints: Sequence[Colour], size: tuple[int, int]) -> bytes:
        """The world as it is now, in rows of RGB from the top. `tints` is by part."""

    def close(self) -> None: ...


class Window(Protocol):
    def show(self, tints: Sequence[Colour], seconds: float) -> None:
        """Play the tick that has just run, in real time. Raises WindowClosedError."""

    def close(self) -> None: ...


@runtime_checkable
class Viewable(Protocol):
    """Both come between `bind` and `connect`. `world` is a place in the batch."""

    def camera(self, world: int) -> Camera: ...

    def window(self, world: int) -> Window: ...
