"""Devices with the habits that manuals and field reports describe, and a gateway to one."""

import math
import queue
import select
import socket
import struct
import threading
import time
from contextlib import suppress

from tests.backends.boards.modbus.bench import Slave, with_crc


class Meter(Slave):
    """With no quirk given it follows the standard. It has input registers unless told otherwise."""

    quiet = 0.0  # seconds after any reply on its wire in which it hears nothing
    start_up = 0.0  # the same after a connection is accepted
    linger = None  # seconds after a reply at which it closes the connection, reading no more
    functions = (1, 4, 5, 6, 16)
    longest = 125  # registers in a read
    even_counts = False
    terse = False  # silent where the standard has an exception
    speaks_rtu = False  # over its socket
    answers_as = None  # the unit id in its TCP replies

    def __init__(self, words, path=None, **quirks):
        assert all(hasattr(self, name) for name in quirks)
        vars(self).update(quirks)
        self.missed = self.connections = 0
        self.before_reply = lambda: None
        self._deaf_until = -math.inf
        super().__init__(words, path)

    @property
    def keys(self):
        if self.speaks_rtu:
            return {"port": f"socket://127.0.0.1:{self.tcp_port}", "baud": 115200}
        return super().keys

    def _answer(self, unit, request):
        if time.monotonic() < self._deaf_until:
            self.missed += 1
            return b""
        self.before_reply()
        function, start, count = struct.unpack(">BHH", request[:5])
        bad_count = count > self.longest or (self.even_counts and count % 2)
        if function not in self.functions or (function in (3, 4) and bad_count):
            self.requests.append((unit, function, start, count))
            reply = bytes([function | 0x80, 3 if function in self.functions else 1])
        else:
            reply = super()._answer(unit, request)
        if not reply or (self.terse and reply[0] & 0x80):
            return b""
        self._deaf_until = time.monotonic() + self.quiet
        return reply

    def _tcp(self):
        while self._ready(self._server):
            with self._server.accept()[0] as self.client, suppress(OSError):
                self.connections += 1
                self._deaf_until = max(self._deaf_until, time.monotonic() + self.start_up)
                self._serve(self.client)

    def _serve(self, client):
        while self._ready(client):
            frame = client.recv(4096)
            if not frame:
                return
            reply = self._reply_to(frame)
            if reply:
                client.sendall(self._spoil(reply))
            if self.linger is not None:
                time.sleep(self.linger)
                return

    def _reply_to(self, frame):
        if self.speaks_rtu:
            reply = self._answer(frame[0], frame[1:-2])
            return reply and with_crc(frame[:1] + reply)
        reply = self._answer(frame[6], frame[7:])
        unit = frame[6] if self.answers_as is None else self.answers_as
        return reply and frame[:4] + struct.pack(">HB", len(reply) + 1, unit) + reply


class Gateway(Meter):
    """TCP outside, and one wire inside, which works through the requests in order.

    RTU has no transaction numbers, so a reply goes to whoever asked last, under that number.
    Unit N's registers hold `words` plus 1000 × (N − 1).
    """

    def __init__(self, words, **quirks):
        self.heard = 0
        self._queue = queue.SimpleQueue()
        super().__init__(words, **quirks)

    def holding_for(self, requests):
        """A fault: the reply comes only once so many more requests have."""
        return lambda frame: self._await(self.heard + requests) or frame

    def giving_up(self, notices):
        """A fault: it reports that the device is silent, and the device then replies after all."""

        def give_up(frame):
            enough = self.heard + 1
            self._deliver((frame[:4] + bytes([0, 3, frame[6], frame[7] | 0x80, 11])) * notices)
            self._await(enough)
            return frame

        return give_up

    def _await(self, heard):
        while self._plugged and self.heard < heard:
            time.sleep(0.001)

    def _tcp(self):
        wire = threading.Thread(target=self._wire, daemon=True)
        wire.start()
        clients = []
        while self._plugged:
            for source in select.select([self._server, *clients], [], [], 0.005)[0]:
                if source is self._server:
                    clients.append(source.accept()[0])
                    clients[-1].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                elif not self._take(source):
                    clients.remove(source)
                    source.close()
        self._queue.put(None)
        wire.join()
        for client in clients:
            client.close()

    def _take(self, client):
        with suppress(OSError):
            frame = client.recv(12, socket.MSG_WAITALL)  # it is sent only reads
            if frame:
                self._newest = client, frame[:2]
                self.heard += 1
                self._queue.put(frame)
                return True
        return False

    def _wire(self):
        for frame in iter(self._queue.get, None):
            reply = self._reply_to(frame)
            if reply and reply[7] == 4:
                (word,) = struct.unpack(">H", reply[-2:])
                reply = reply[:-2] + struct.pack(">H", word + 1000 * (frame[6] - 1))
            self._deliver(reply and self._spoil(reply))

    def _deliver(self, reply):
        client, transaction = self._newest
        with suppress(OSError):
            if reply:
                client.sendall(transaction + reply[2:])
