"""The queues of gotos: one for each arm, hand and antenna, the neck and the base."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from maxim.twin.components import Component, Fields

REFUSED = -1
_QUEUE_LIMIT = 1000
_FINISHED_KEPT = 1000
# A client that sees a goto succeed reads its cached state next, so that state must be out first.
_PERIODS_TO_PUBLISH = 3


@dataclass(eq=False)
class Goto:
    id: int
    component: Component
    path: Iterator[None]
    request: Fields  # as it is shown to clients
    goals: Sequence[float]  # where it leaves the component's joints
    status: str = "STATUS_ACCEPTED"
    periods_over: int = 0


class Gotos:
    """Plays each component's gotos in order, and remembers how the latest ended."""

    def __init__(self) -> None:
        self.known: dict[int, Goto] = {}
        self.queues: dict[Component, deque[Goto]] = defaultdict(deque)  # the first is playing
        self._finished: deque[int] = deque()
        self._count = 0

    def add(
        self, component: Component, path: Iterator[None], request: Fields, goals: Sequence[float]
    ) -> int:
        queue = self.queues[component]
        if len(queue) >= _QUEUE_LIMIT:
            return REFUSED
        self._count += 1
        goto = self.known[self._count] = Goto(self._count, component, path, request, goals)
        queue.append(goto)
        queue[0].status = "STATUS_EXECUTING"
        return goto.id

    def advance(self) -> None:
        for queue in self.queues.values():
            while queue:
                status = _step(queue[0], last=len(queue) == 1)
                if status is None:
                    break
                self._end(queue[0], status)

    def cancel(self, number: int) -> bool:
        goto = self.known.get(number)
        if goto and goto in self.queues[goto.component]:
            self._end(goto, "STATUS_CANCELED")
        return goto is not None

    def clear(self, component: Component, status: str = "STATUS_CANCELED") -> None:
        queue = self.queues[component]
        while queue:
            self._end(queue[0], status)

    def _end(self, goto: Goto, status: str) -> None:
        queue = self.queues[goto.component]
        queue.remove(goto)
        goto.status, goto.path = status, iter(())
        if queue:
            queue[0].status = "STATUS_EXECUTING"
        self._finished.append(goto.id)
        if len(self._finished) > _FINISHED_KEPT:
            del self.known[self._finished.popleft()]


def _step(goto: Goto, last: bool) -> str | None:
    """Its final status, once it has one."""
    try:
        next(goto.path)
    except StopIteration:
        goto.periods_over += 1
        if not last or goto.periods_over > _PERIODS_TO_PUBLISH:
            return "STATUS_SUCCEEDED"
    except TimeoutError:
        return "STATUS_ABORTED"
    return None
