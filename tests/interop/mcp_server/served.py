"""A server on a thread at the far end of two real pipes, and clients for it."""

import json
import os
import threading
from contextlib import asynccontextmanager, contextmanager, suppress

import anyio
from mcp import Client
from mcp.server.stdio import stdio_server

from maxim.api.live import open_live
from maxim.interop.mcp.serving import serve
from tests.rigs.bench import benches

HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "test", "version": "1"},
}


class Raw:
    """A client that can misbehave."""

    def __init__(self, sends, gets):
        self.sends, self.gets, self._sent = sends, gets, 0

    def ask(self, method, **params):
        self._sent += 1
        self.send({"id": self._sent, "method": method, "params": params})

    def send(self, message):
        self.sends.write(json.dumps({"jsonrpc": "2.0", **message}) + "\n")
        self.sends.flush()

    def answer(self):
        while "id" not in (message := json.loads(self.gets.readline())):
            pass
        return message

    def greet(self):
        self.ask("initialize", **HELLO)
        assert self.answer()["result"]["capabilities"]["tools"]["listChanged"]
        self.send({"method": "notifications/initialized"})


class Served(Raw):
    def __init__(self, body):
        (incoming, sends), (gets, outgoing) = os.pipe(), os.pipe()
        super().__init__(os.fdopen(sends, "w"), os.fdopen(gets))
        self.body, self.error = body, None
        self.left, self.right = benches(body.runner)
        self.thread = threading.Thread(target=self._run, args=[incoming, outgoing], daemon=True)

    def _run(self, *descriptors):
        try:
            serve(self.body, *descriptors)
        except Exception as error:
            self.error = error

    @asynccontextmanager
    async def _transport(self):
        # Both ends frame their messages alike.
        try:
            async with stdio_server(*map(anyio.wrap_file, (self.gets, self.sends))) as streams:
                try:
                    yield streams
                finally:
                    self.sends.close()
        except* (anyio.BrokenResourceError, ValueError):
            pass  # messages that were on their way when the client hung up

    def client(self, mode, **options):
        return Client(self._transport(), mode=mode, read_timeout_seconds=30, **options)


@contextmanager
def serving(folder, data, *, activate=True, before=lambda served: None):
    (path := folder / "rig.json").write_text(json.dumps(data))
    served = Served(open_live(str(path), activate=activate))
    before(served)
    served.thread.start()
    try:
        yield served
    finally:
        with suppress(OSError):
            served.sends.close()
        served.thread.join(30)
        served.gets.close()
    assert not served.thread.is_alive()


async def eventually(condition):
    with anyio.fail_after(30):
        while not condition():
            await anyio.sleep(0.005)
