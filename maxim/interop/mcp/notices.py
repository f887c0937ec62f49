"""Telling a client that the tools or the state changed, in the way of its generation."""

import asyncio
from contextlib import suppress

from mcp.server.session import ServerSession
from mcp.server.subscriptions import InMemorySubscriptionBus, ResourceUpdated, ToolsListChanged

from maxim.api.live import LiveBody
from maxim.interop.mcp import wording
from maxim.tools.offer import Offer

_QUIET_SECONDS = 0.25  # after a notice, so that a flickering tool cannot flood the client
_READINGS_SECONDS = 1.0


class Notices:
    """Clients from the 2026-07-28 revision on listen on `bus`; older ones have a `session`."""

    def __init__(self, body: LiveBody) -> None:
        self.bus = InMemorySubscriptionBus()
        self.session: ServerSession | None = None
        self.subscribed = False  # whether an older client wants to hear of the state
        self._body = body
        self._told: Offer | None = None
        self._listed_another = False

    def listing(self, offer: Offer) -> None:
        """A change that is undone before its notice still needs one, if the client saw it."""
        self._listed_another |= offer != self._told

    async def keep_telling(self) -> None:
        body, loop, changed = self._body, asyncio.get_running_loop(), asyncio.Event()

        def wake() -> None:
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(changed.set)

        body.on_change(wake)
        self._told, state = body.offer(), wording.state(body)
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(_READINGS_SECONDS):
                    await changed.wait()
            changed.clear()
            if body.ended.is_set():
                return
            if (offer := body.offer()) != self._told or self._listed_another:
                self._told, self._listed_another = offer, False
                await self.bus.publish(ToolsListChanged())
                if self.session:
                    await self.session.send_tool_list_changed()
            if state != (state := wording.state(body)):
                await self.bus.publish(ResourceUpdated(wording.STATE.uri))
                if self.session and self.subscribed:
                    await self.session.send_resource_updated(wording.STATE.uri)
            await asyncio.sleep(_QUIET_SECONDS)
