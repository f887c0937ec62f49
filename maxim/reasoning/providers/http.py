"""One request through an SDK, with one deadline for all of it and nothing from the environment.

An SDK's timeout starts again with every byte, so the call runs as a task that can be cancelled.
Each has a connection of its own: with no retry, one that had gone stale would lose a call.
"""

import asyncio
import logging
import ssl
import threading
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from contextvars import ContextVar
from typing import Any

import httpx2

from maxim.errors import MaximError
from maxim.reasoning.credentials import Credential
from maxim.reasoning.providers.protocol import Provider
from maxim.reasoning.settings import ReasoningSettings

MAX_REPLY_BYTES = 8 * 2**20

_LIBRARIES = ("anthropic", "openai", "httpx2", "httpcore2")
_in_request = ContextVar("in_request", default=False)


class HttpClient:
    """Sends a provider's requests, with the credential and under the settings' timeout."""

    def __init__(
        self, settings: ReasoningSettings, provider: Provider, credential: Credential
    ) -> None:
        self._settings, self._provider = settings, provider
        self._tls = _tls(settings)
        self._headers = {
            "accept": "application/json",
            "content-type": "application/json",
            "user-agent": "maxim",
            **provider.headers,
        }
        if credential.secret:
            self._headers["authorization"] = f"Bearer {credential.secret}"
        self._lock = threading.Lock()
        self._waiting: set[Future[bytes]] = set()
        self._closed = False
        # The SDK imports most of itself on first use, which must not count against a deadline.
        provider.endpoint(self._client(threading.Event()))
        _mute_libraries()

    def send(self, request: dict[str, Any], sent: threading.Event) -> bytes:
        """Send one request, and return the body of its reply.

        Args:
            request: What the provider's `request` gave.
            sent: Is set once the whole request has left, from when the provider may bill it.

        Raises:
            TimeoutError: The deadline passed. The SDK's own errors are raised too.
        """
        reply: Future[bytes] = Future()
        with self._lock:
            if self._closed:
                raise ConnectionAbortedError
            self._waiting.add(reply)
        try:
            work = threading.Thread(target=self._run, args=(request, reply, sent), daemon=True)
            work.start()
            return reply.result(self._settings.timeout)
        finally:
            reply.cancel()
            with self._lock:
                self._waiting.remove(reply)

    def close(self) -> None:
        """End the requests under way, and all later ones, with `ConnectionAbortedError`."""
        with self._lock:
            self._closed = True
            for reply in self._waiting:
                with suppress(InvalidStateError):
                    reply.set_exception(ConnectionAbortedError())

    def _run(self, request: dict[str, Any], reply: Future[bytes], sent: threading.Event) -> None:
        _in_request.set(True)
        with suppress(InvalidStateError, asyncio.CancelledError):
            try:
                asyncio.run(self._exchange(request, reply, sent))
            except Exception as error:
                reply.set_exception(error)

    async def _exchange(
        self, request: dict[str, Any], reply: Future[bytes], sent: threading.Event
    ) -> None:
        async with self._client(sent) as client:
            create = self._provider.endpoint(client).with_raw_response.create
            call = asyncio.ensure_future(create(**request))
            loop = asyncio.get_running_loop()

            def hang_up(_: object) -> None:
                with suppress(RuntimeError):  # the loop has already ended
                    loop.call_soon_threadsafe(call.cancel)

            reply.add_done_callback(hang_up)
            reply.set_result((await call).http_response.content)

    def _client(self, sent: threading.Event) -> httpx2.AsyncClient:
        inner = httpx2.AsyncHTTPTransport(self._tls, trust_env=False, proxy=self._settings.proxy)
        return httpx2.AsyncClient(
            transport=_FilteringTransport(inner, self._headers, sent),
            trust_env=False,
            follow_redirects=False,
        )


class _FilteringTransport(httpx2.AsyncBaseTransport):
    """Only our headers go out, since the SDKs add the environment's. None come back."""

    def __init__(
        self, inner: httpx2.AsyncBaseTransport, headers: dict[str, str], sent: threading.Event
    ) -> None:
        self._inner, self._headers, self._sent = inner, headers, sent
        self._posting = False

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        content = await request.aread()
        ours = httpx2.Request(request.method, request.url, headers=self._headers, content=content)
        ours.extensions["trace"] = self._trace
        response = await self._inner.handle_async_request(ours)
        body = bytearray()
        try:
            async for chunk in response.aiter_bytes():
                body += chunk
                if len(body) > MAX_REPLY_BYTES:
                    raise httpx2.ReadError("the reply is too large")
        finally:
            await response.aclose()
        return httpx2.Response(response.status_code, content=bytes(body))

    async def _trace(self, event: str, details: dict[str, Any]) -> None:
        if event.endswith("send_request_body.started"):
            self._posting = details["request"].method == b"POST"  # and not a proxy's CONNECT
        elif self._posting and event.endswith("send_request_body.complete"):
            self._sent.set()

    async def aclose(self) -> None:
        await self._inner.aclose()


def _tls(settings: ReasoningSettings) -> ssl.SSLContext:
    if settings.ca_file is None:
        if settings.base_url.lower().startswith("https"):
            return httpx2.create_ssl_context(trust_env=False)
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # unused, so spare loading certificates
    try:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(settings.ca_file)
    except OSError as error:
        raise MaximError(
            f"{settings.ca_file}: cannot be read as certificates: {error.strerror}."
        ) from error
    return context


def _mute_libraries() -> None:
    """Their debug logs quote what a server sends, which can be the key. Other users keep theirs."""
    for name, logger in list(logging.root.manager.loggerDict.items()):
        if name.partition(".")[0] in _LIBRARIES and isinstance(logger, logging.Logger):
            logger.addFilter(_outside_request)


def _outside_request(_: logging.LogRecord) -> bool:
    return not _in_request.get()
