"""Keeping one connection to the robot: its state, audit and odometry, and reconnecting."""

import logging
import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from maxim.backends.reachy.latches import Latches
from maxim.backends.reachy.limbs import BASE
from maxim.backends.reachy.sdk import load_sdk
from maxim.backends.reachy.spec import TWIN_SERIAL, ReachySpec
from maxim.backends.reachy.state import StateTracker
from maxim.errors import DeviceError

if TYPE_CHECKING:
    from maxim.backends.reachy.client import ReachyClient

_FIRST_RETRY, _LAST_RETRY = 0.25, 4.0
_AUDIT_SECONDS = 0.05
_ODOMETRY_SECONDS = 0.025
_FIRST_STATE_SECONDS = 2.0
_JOIN_SECONDS = 2.0

log = logging.getLogger(__name__)


class Link:
    """Feeds a tracker from the robot, on threads of its own, and reconnects after a loss.

    Args:
        found: Called with each new connection, which it may refuse by raising.
        lost: Called when a connection is given up, and may make a last use of it.
    """

    def __init__(
        self,
        spec: ReachySpec,
        tracker: StateTracker,
        found: Callable[["ReachyClient"], None],
        lost: Callable[[], None],
    ) -> None:
        self.client: ReachyClient | None = None  # None while there is no connection
        self._spec, self._tracker = spec, tracker
        self._found, self._lost = found, lost
        self._opening: ReachyClient | None = None
        self.serial: str | None = None
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._keep, name="maxim reachy link", daemon=True)

    def open(self, latches: Latches) -> None:
        """Connect, and wait a moment for the first state. Raises a DeviceError if it cannot."""
        load_sdk()
        self._tracker.latches = self._latches = latches
        try:
            self.client = self._connect()
        except DeviceError as error:
            raise DeviceError(f"{self._spec.label}: {error}.") from error
        self._thread.start()
        deadline = time.monotonic() + _FIRST_STATE_SECONDS
        while self._tracker.outage and time.monotonic() < deadline:
            time.sleep(0.01)

    def close(self) -> None:
        self._closing.set()
        client = self._opening
        if client:
            client.close()
        if self._thread.is_alive():
            self._thread.join(_JOIN_SECONDS)
        if self.serial is not None:
            self._latches.update(self.serial, {})  # a jam in the last moments must outlast the run

    def _connect(self) -> "ReachyClient":
        from maxim.backends.reachy.client import ReachyClient

        self._opening = client = ReachyClient(self._spec.host, self._spec.port)
        try:
            try:
                client.greet()
            except DeviceError as error:
                advice = "Check the host and port, and that the robot or maxim twin is running"
                raise DeviceError(f"{error}. {advice}") from error
            self._check_identity(client)
            client.set_up()
            self._audit(client)
            self._found(client)
        except BaseException:
            client.close()
            raise
        self._tracker.meet(client.likely_load_unit)
        self._tracker.forget("its timestamps do not advance")
        return client

    def _check_identity(self, client: "ReachyClient") -> None:
        if self._spec.twin and client.serial != TWIN_SERIAL:
            raise DeviceError('the rig says "twin: true", but a robot answers there')
        theirs, ours = client.version, client.own_version
        versions = f"its API is version {theirs[:20]!r} and the installed SDK's is {ours!r}"
        if theirs.split(".")[:2] != ours.split(".")[:2]:
            raise DeviceError(f"{versions}. Update the robot, or install a matching reachy2-sdk")
        if self.serial is None and theirs != ours:
            log.warning("%s: %s. Some calls may fail.", self._spec.label, versions)
        if self.serial not in (None, client.serial):
            raise DeviceError("another robot now answers there. Start again to use it")
        self.serial = client.serial

    def _audit(self, client: "ReachyClient") -> None:
        reported, asked_at = {}, time.monotonic()
        with suppress(DeviceError):  # the status vitals then grow old, and say so
            reported = self._tracker.take_audit(client.audit(), asked_at)
        self._latches.update(client.serial, reported)

    def _keep(self) -> None:
        pause = _FIRST_RETRY
        while True:
            client = self.client
            if client:
                began = time.monotonic()
                self._attend(client)
                if time.monotonic() - began > _LAST_RETRY:
                    pause = _FIRST_RETRY
            if self._closing.wait(pause):
                return
            pause = min(2 * pause, _LAST_RETRY)
            self._latches.update(self.serial or "", {})
            try:
                self.client = self._connect()
            except DeviceError as error:
                self._tracker.forget(str(error))

    def _attend(self, client: "ReachyClient") -> None:
        """Until the connection is no more use."""
        tracker, over, why = self._tracker, threading.Event(), []

        def listen() -> None:
            try:
                for message in client.stream():
                    if over.is_set():
                        break
                    client.latest = message
                    tracker.take_state(message)
                why.append("its state stream ended")
            except Exception as error:
                why.append(f"its state stream broke: {error}")
            if not over.is_set():
                tracker.forget(why[0])
                over.set()

        threads = [threading.Thread(target=listen, name="maxim reachy state", daemon=True)]
        if tracker.needs_odometry and BASE in client.limbs:
            poll = partial(self._poll_odometry, client, over)
            threads.append(threading.Thread(target=poll, name="maxim reachy base", daemon=True))
        first_due = time.monotonic() + _FIRST_STATE_SECONDS
        try:
            for thread in threads:
                thread.start()
            while not over.wait(min(_AUDIT_SECONDS, tracker.max_age / 4)):
                heard = tracker.heard_at
                due = heard + tracker.max_age if math.isfinite(heard) else first_due
                if time.monotonic() > due or self._closing.is_set():
                    why.append(f"nothing new for over {tracker.max_age:g} s")
                    break
                self._audit(client)
        except Exception as error:
            why.append(f"it could not be followed: {type(error).__name__}: {error}")
        over.set()
        tracker.forget(why[0])
        self._lost()
        self.client = None
        client.close()
        for thread in threads:
            if thread.is_alive():
                thread.join(_JOIN_SECONDS)
        tracker.forget(why[0])

    def _poll_odometry(self, client: "ReachyClient", over: threading.Event) -> None:
        """The stream does not carry it. On a thread of its own, so it never delays an audit."""
        while not over.is_set():
            asked_at = time.monotonic()
            with suppress(DeviceError):  # the last answer then grows old
                self._tracker.take_odometry(client.odometry(), asked_at)
            over.wait(_ODOMETRY_SECONDS)
