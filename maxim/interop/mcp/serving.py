"""One client's stay: the body's loop on this thread, and the protocol on another."""

import threading
from collections.abc import Iterable
from concurrent.futures import Future

import anyio

from maxim.api.live import LiveBody
from maxim.interop.mcp.server import BodyServer
from maxim.interop.mcp.wire import GONE, Wire
from maxim.loop.records import Observer
from maxim.runtime.result import RunResult

_FAREWELL_SECONDS = 1.0  # for the last answers, to a client that may not be reading


def serve(
    body: LiveBody,
    incoming: int,
    outgoing: int,
    recorders: Iterable[Observer] = (),
    *,
    parent: int | None = None,
) -> RunResult:
    """Serve on two descriptors, which this takes over, until the client or a signal ends it.

    On hardware, the client also counts as gone once `parent` is not our parent process.
    """
    runner = body.runner
    started: Future[str] = Future()
    started.set_running_or_notify_cancel()  # so that no waiter can cancel it
    once = threading.Lock()

    def lose(reason: str) -> None:
        if once.acquire(blocking=False):
            # A stop, not just an ending: that would park the robot with nobody watching.
            if reason != GONE or (runner.safety.hardware and runner.safety.activated):
                body.stop(reason)
            runner.finish()

    def speak() -> None:
        try:
            anyio.run(BodyServer(body, started).run, wire)
        except Exception as error:
            lose(f"the server failed: {error!r}")
            raise

    def stay(body: LiveBody) -> None:
        started.set_result("")
        body.ended.wait()

    wire = Wire(incoming, outgoing, lose)
    wire.open(parent if runner.safety.hardware else None)
    speaker = threading.Thread(target=speak, name="maxim mcp server", daemon=True)
    speaker.start()
    try:
        return body.run(stay, recorders=recorders)
    except BaseException as error:
        if not started.done():
            started.set_result(str(error) or type(error).__name__)
        raise
    finally:
        wire.end_input()
        speaker.join(_FAREWELL_SECONDS)
        wire.end_output(_FAREWELL_SECONDS)
