"""The engine: decide whether to call and which model, call once, pay, and read the answer."""

import json
import logging
import threading
import time
from dataclasses import replace
from fractions import Fraction
from typing import TYPE_CHECKING, Any, Self

from maxim.reasoning.credentials import Credential
from maxim.reasoning.engine import ConversationContext, IncomingMessage, ResponseResult, ToolUse
from maxim.reasoning.failures import HALTED, PAUSED, UNREADABLE, code_of
from maxim.reasoning.ladder import HARD_STOP, NORMAL, RUNGS, Usage, cost, rung_at
from maxim.reasoning.ledger import Ledger, LedgerError
from maxim.reasoning.providers.protocol import CutShort, Prompt, Provider
from maxim.reasoning.settings import Price, ReasoningSettings
from maxim.reasoning.transcript import transcript

if TYPE_CHECKING:
    from maxim.reasoning.providers.wire import Wire

_WRONG_SHAPE = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError)
_BYTES_A_TOKEN = 3  # fewer than is usual, so that an estimate is high

log = logging.getLogger(__name__)


class MeteredEngine:
    """A `ReasoningEngine` that threads may share. Make one with `make_engine`."""

    def __init__(
        self,
        settings: ReasoningSettings,
        system_prompt: str,
        credential: Credential,
        provider: Provider,
        wire: "Wire",
        ledger: Ledger,
    ) -> None:
        self.settings = settings
        self._system_prompt, self._credential = system_prompt, credential
        self._provider, self._wire, self._ledger = provider, wire, ledger
        self._lock = threading.RLock()
        self._unrecorded = Fraction()
        self._warned: set[str] = set()

    def respond(self, message: IncomingMessage, context: ConversationContext) -> ResponseResult:
        if context.operational_state != "active":
            return ResponseResult(error=PAUSED)
        started, model = time.monotonic(), ""
        try:
            if (rung := self._rung_for(context.rung)) == HARD_STOP:
                return ResponseResult(error=HALTED)
            model = self.settings.model_for(rung)
            system = f"{self._system_prompt}\n\n{context.briefing}".strip()
            turns = transcript(message, context)
            result = self._ask(Prompt(model, system, turns, context.tools, context.must_call))
        except Exception as error:
            result = ResponseResult(error=code_of(error, self._provider.sdk))
        return replace(result, model_used=model, duration=time.monotonic() - started)

    def rung(self) -> str:
        """Where the ledger stands. One that cannot be read is the hard stop."""
        if self.settings.free:
            return NORMAL
        try:
            return rung_at(self._ledger.spent() + self._unrecorded, self.settings.monthly_budget)
        except LedgerError as error:
            self._warn_once(str(error))
            return HARD_STOP

    def close(self) -> None:
        """Hang up. Calls under way, and later ones, end with `sdk_transport`."""
        self._wire.close()

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def _rung_for(self, asked: str | None) -> str:
        earned = NORMAL if self.settings.free else self._record(Fraction())
        if asked is None or earned == HARD_STOP:
            return earned
        if asked not in RUNGS:
            self._warn_once(f"unknown rung {asked!r}, so the top model is used.")
            return NORMAL
        return max(asked, earned, key=RUNGS.__getitem__)

    def _record(self, dollars: Fraction) -> str:
        """Return the rung reached. What cannot be written is kept, and stops calls until it is."""
        budget = self.settings.monthly_budget
        with self._lock:
            self._unrecorded += dollars
            try:
                rung = rung_at(self._ledger.add(self._unrecorded), budget)
            except LedgerError as error:
                self._warn_once(str(error))
                return HARD_STOP
            self._unrecorded = Fraction()
        if rung != NORMAL:
            effect = "no call is made" if rung == HARD_STOP else self.settings.model_for(rung)
            self._warn_once(
                f"spend in {self._ledger.month()} has reached {RUNGS[rung]}% of the "
                f"monthly_budget of ${budget:g}. From here on: {effect}."
            )
        return rung

    def _ask(self, prompt: Prompt) -> ResponseResult:
        request = _plain(self._provider.request(prompt))
        price = self.settings.price_of(prompt.model)
        body = self._send(request, price)
        reply, usage = None, None
        try:
            reply = json.loads(body)
            usage = self._provider.usage(reply)
        except _WRONG_SHAPE:
            pass  # local servers may leave the usage out
        result = self._read(reply, prompt)
        # What a model wrote is billed, even if it is of no use to us.
        written = isinstance(reply, dict) and (reply.get("choices") or reply.get("content"))
        if not price.free and (usage or written):
            self._record(cost(usage or self._estimate(request, body), price))
        if usage is None:
            return result
        inputs = usage.input + usage.cache_write + usage.cache_read
        return replace(result, input_tokens=inputs, output_tokens=usage.output)

    def _send(self, request: dict[str, Any], price: Price) -> bytes:
        sent = threading.Event()
        try:
            return self._wire.send(request, sent)
        except BaseException as error:  # Ctrl-C too
            refused = isinstance(error, self._provider.sdk.APIStatusError)
            if sent.is_set() and not (refused or price.free):
                # The provider may finish the reply that nobody waits for, and bill it.
                self._record(cost(Usage(_tokens_in(request), self.settings.max_tokens), price))
            raise

    def _read(self, reply: Any, prompt: Prompt) -> ResponseResult:
        try:
            text, call = self._provider.answer(reply, prompt)
            text = self._safe(text).strip()
            if call:
                call = ToolUse(*self._safe([call.tool, call.args, call.id]))
        except CutShort:
            self._warn_once("a reply was cut short and is not used. Raise max_tokens.")
            return ResponseResult(error=UNREADABLE)
        except _WRONG_SHAPE:
            return ResponseResult(error=UNREADABLE)
        if prompt.must_call and not call and self.settings.provider == "openai":
            self._warn_once(
                f'{prompt.model} called no tool. If it cannot, set "tool_mode: schema".'
            )
        return ResponseResult(text, call, error=None if text or call else UNREADABLE)

    def _safe(self, value: Any) -> Any:
        return self._credential.redact(_plain(value))

    def _estimate(self, request: dict[str, Any], body: bytes) -> Usage:
        self._warn_once("the server does not count tokens, so spend is estimated from sizes.")
        return Usage(_tokens_in(request), len(body) // _BYTES_A_TOKEN)

    def _warn_once(self, text: str) -> None:
        with self._lock:
            if text not in self._warned:
                self._warned.add(text)
                log.warning("%s", text)


def _tokens_in(request: dict[str, Any]) -> int:
    return len(json.dumps(request)) // _BYTES_A_TOKEN


def _plain(value: Any) -> Any:
    """A copy that is strict JSON: NaN raises, and half of a surrogate pair becomes "?"."""
    text = json.dumps(value, ensure_ascii=False, allow_nan=False)
    return json.loads(text.encode(errors="replace"))
