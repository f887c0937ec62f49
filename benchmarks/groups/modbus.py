"""One round of a Modbus device's channels, as blocks and register by register."""

import asyncio
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from pymodbus.client import ModbusTcpClient
from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from benchmarks.harness import BenchmarkError, Figure, Round, best_of, duration
from benchmarks.peer import Peer
from maxim.backends.boards.modbus.blocks import plan_blocks
from maxim.backends.boards.modbus.framing import TcpFraming
from maxim.backends.boards.modbus.link import ModbusLink
from maxim.backends.boards.modbus.registers import ReadLocation
from maxim.backends.boards.modbus.streams import SocketStream
from maxim.backends.boards.modbus.unit import ModbusUnit

HOST = "127.0.0.1"
VALUES = list(range(100, 110))
REPEATS = 20


def measure(peer: Peer) -> Iterator[Figure]:
    addresses = range(len(VALUES))
    blocks = plan_blocks(
        {str(at): ReadLocation(table="input", register=at, type="uint16") for at in addresses}
    )
    unit = ModbusUnit(id=1, timeout=2.0)
    with (
        _serving() as port,
        closing(ModbusLink(SocketStream(HOST, port), TcpFraming())) as link,
        ModbusTcpClient(HOST, port=port) as client,
    ):

        def in_blocks() -> list[float]:
            values = []
            for block in blocks:
                link.ready_at(unit)
                values += block.decode([link.exchange(unit, block.request).words]).values()
            return values

        def one_by_one() -> list[float]:
            return [client.read_input_registers(at).registers[0] for at in addresses]

        ours, theirs = best_of(_timed(in_blocks), _timed(one_by_one))
    name = f"Modbus TCP, a round of {len(VALUES)} registers"
    baseline = f"one by one {duration(theirs)}"
    yield Figure(name, duration(ours), baseline, theirs / ours, "at least", 5)


def _timed(poll: Callable[[], list[float]]) -> Round:
    """By the wall clock, since most of a poll is waiting."""

    def run() -> float:
        start = time.perf_counter()
        for _ in range(REPEATS):
            if (values := poll()) != VALUES:
                raise BenchmarkError(f"a poll read {values}, not {VALUES}.")
        return (time.perf_counter() - start) / REPEATS

    return run


@contextmanager
def _serving() -> Iterator[int]:
    async def start() -> ModbusTcpServer:
        device = SimDevice(1, simdata=[SimData(0, values=VALUES, datatype=DataType.REGISTERS)])
        server = ModbusTcpServer(device, address=(HOST, 0))
        await server.serve_forever(background=True)
        return server

    with closing(asyncio.new_event_loop()) as loop:
        server = loop.run_until_complete(start())
        thread = threading.Thread(target=loop.run_forever)
        thread.start()
        try:
            yield server.transport.sockets[0].getsockname()[1]
        finally:
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            loop.run_until_complete(server.shutdown())
