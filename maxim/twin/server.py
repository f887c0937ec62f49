"""The gRPC server on loopback, and the ways in which its link can fail."""

import math
import os
import socket
import threading
import time
from collections import deque
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from types import ModuleType
from typing import Any

from maxim.errors import DeviceError
from maxim.extras import import_extra
from maxim.twin.components import Fields, Message, NotFound
from maxim.twin.services import Handler, Service
from maxim.twin.simulation import PERIOD

HOST = "127.0.0.1"
SDK_PORT = 50051
_MEDIA_PORTS = (50063, 50065)  # where the SDK looks for audio and video, unless told otherwise
_CALLS_KEPT = 10_000
_QUERIES = ("Get", "Audit", "Compute", "HeartBeat", "Distance")


def vendor_api(module: str = "") -> ModuleType:
    return import_extra(f"reachy2_sdk_api.{module}_pb2" if module else "reachy2_sdk_api", "reachy")


def _claim(port: int) -> socket.socket:
    """A socket that holds a port and refuses connections to it."""
    holder = socket.socket()
    try:
        if os.name != "nt":  # where the option would let two servers share the port
            holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind((HOST, port))
    except OSError as error:
        holder.close()
        raise DeviceError(
            f"the twin cannot listen on {HOST}:{port}: {error.strerror}. "
            "Stop what is using that port, or choose another with --port."
        ) from error
    return holder


class Server:
    """Answers the vendor's gRPC services, one call at a time. It listens from the first `settle`.

    Args:
        services: By the name of the vendor's module, such as "arm".
        lock: Held while a call is answered.
        workers: How many calls may be open at once. Each stream holds one.
    """

    def __init__(
        self, services: Mapping[str, Service], lock: threading.RLock, port: int, workers: int
    ) -> None:
        self._grpc: Any = import_extra("grpc", "reachy")
        self._lock = lock
        self.port = port
        self.calls: deque[tuple[float, str]] = deque(maxlen=_CALLS_KEPT)
        self.visited = False
        self._handlers = [self._service(name, table) for name, table in services.items()]
        self._fault, self._fault_ends = "", math.inf
        self._streams_ended = 0
        self._listener: Any = None
        self._holder: socket.socket | None = None
        self._workers = ThreadPoolExecutor(workers, thread_name_prefix="twin-call")
        self._switching = threading.Lock()

    def fail(self, fault: str, seconds: float) -> None:
        """Each fault replaces the last. `settle` cuts and restores the connections."""
        self._fault_ends = time.monotonic() + seconds
        self._fault = "" if fault == "restore" else fault
        self._streams_ended += fault == "end_stream"

    def settle(self) -> None:
        """Listen, or stop listening, as the fault requires."""
        with self._switching:
            if self._failing("drop") and self._listener:
                self._hang_up()
                with suppress(DeviceError):  # not holding the port only risks losing it
                    self._holder = _claim(self.port)
            elif not self._failing("drop") and not self._listener:
                self._listen()

    def close(self) -> None:
        with self._switching:
            self._hang_up()
        self._workers.shutdown()

    def is_stale(self) -> bool:
        """Whether it answers from a cache that the motors no longer feed."""
        return self._failing("stale")

    def _failing(self, fault: str) -> bool:
        return self._fault == fault and time.monotonic() < self._fault_ends

    def _listen(self) -> None:
        self._hang_up()
        _claim(self.port).close()  # gRPC would log its own failure, and not say why
        options = [("grpc.so_reuseport", 0)]
        listener = self._grpc.server(self._workers, self._handlers, options=options)
        try:
            self.port = listener.add_insecure_port(f"{HOST}:{self.port}")
        except RuntimeError as error:
            raise DeviceError(f"the twin cannot listen on {HOST}:{self.port}.") from error
        for port in _MEDIA_PORTS if self.port == SDK_PORT else ():
            with suppress(DeviceError, RuntimeError):
                _claim(port).close()
                listener.add_insecure_port(f"{HOST}:{port}")
        listener.start()
        self._listener = listener

    def _hang_up(self) -> None:
        if self._listener:
            self._listener.stop(None).wait()
        if self._holder:
            self._holder.close()
        self._listener = self._holder = None

    def _service(self, module: str, table: Service) -> Any:
        (service,) = vendor_api(module).DESCRIPTOR.services_by_name.values()
        methods = {
            m.name: self._method(m, table[m.name]) for m in service.methods if m.name in table
        }
        return self._grpc.method_handlers_generic_handler(service.full_name, methods)

    def _method(self, method: Any, handler: Handler) -> Any:
        grpc = self._grpc
        class_of = import_extra("google.protobuf.message_factory", "reachy").GetMessageClass
        reply = class_of(method.output_type)
        recorded = not (method.server_streaming or method.name.startswith(_QUERIES))

        def answer(request: Message, context: Any) -> Fields:
            while self._failing("freeze") and context.is_active():
                time.sleep(PERIOD)
            if not context.is_active():  # a command that its sender gave up on is never obeyed
                context.abort(grpc.StatusCode.CANCELLED, "the call was abandoned.")
            with self._lock:
                self.visited = True
                if recorded:
                    self.calls.append((time.monotonic(), method.name))
                try:
                    return handler(request) or {}
                except NotFound as error:
                    context.abort(grpc.StatusCode.NOT_FOUND, str(error))
                    raise

        def one(request: Message, context: Any) -> Message:
            return reply(**answer(request, context))

        def many_replies(request: Message, context: Any) -> Iterator[Message]:
            rate = getattr(request, "publish_frequency", getattr(request, "freq", None))
            if rate is None:  # a download, of which there are none
                return
            interval = max(1 / rate, PERIOD) if rate > 0 else PERIOD
            ended, due = self._streams_ended, 0.0
            while context.is_active():
                if ended != self._streams_ended or self._failing("end_stream"):
                    return
                now = time.monotonic()
                if now < due:
                    time.sleep(min(due - now, PERIOD))
                else:
                    due = max(due + interval, now)
                    yield one(request, context)

        def many_requests(requests: Iterator[Message], context: Any) -> Message:
            for request in requests:
                answer(request, context)
            return reply()

        codec = (class_of(method.input_type).FromString, reply.SerializeToString)
        if method.server_streaming:
            return grpc.unary_stream_rpc_method_handler(many_replies, *codec)
        if method.client_streaming:
            return grpc.stream_unary_rpc_method_handler(many_requests, *codec)
        return grpc.unary_unary_rpc_method_handler(one, *codec)
