"""Anthropic's Messages API."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

from maxim.extras import import_extra
from maxim.reasoning.budget import Usage
from maxim.reasoning.engine import ConversationTurn, ToolUse
from maxim.reasoning.providers.protocol import PLACEHOLDER_KEY, CutShort, Prompt, tokens, tool_use
from maxim.reasoning.settings import ReasoningSettings


class AnthropicProvider:
    """The `Provider` for Anthropic's Messages API."""

    def __init__(self, settings: ReasoningSettings) -> None:
        self.sdk = import_extra("anthropic", "llm")
        self.headers = {"anthropic-version": "2023-06-01"}
        self._settings = settings

    def endpoint(self, http_client: Any) -> Any:
        return self.sdk.AsyncAnthropic(
            api_key=PLACEHOLDER_KEY,
            base_url=self._settings.base_url,
            timeout=self._settings.timeout,
            max_retries=0,
            open_telemetry=False,
            http_client=http_client,
        ).messages

    def request(self, prompt: Prompt) -> dict[str, Any]:
        # The mark caches the tools and the system text. History slides, so it would never be hit.
        system = {"type": "text", "text": prompt.system, "cache_control": {"type": "ephemeral"}}
        request: dict[str, Any] = {
            "model": prompt.model,
            "max_tokens": self._settings.max_tokens,
            "system": [system],
            "messages": [
                {"role": role, "content": [block for _, block in blocks]}
                for role, blocks in groupby(_blocks(prompt.turns), itemgetter(0))
            ],
        }
        if prompt.tools:
            request["tools"] = [
                {"name": t.name, "description": t.description, "input_schema": dict(t.input_schema)}
                for t in prompt.tools
            ]
            choice = "any" if prompt.must_call else "auto"
            request["tool_choice"] = {"type": choice, "disable_parallel_tool_use": True}
        return request

    def usage(self, reply: Any) -> Usage:
        usage = reply["usage"]
        return Usage(
            tokens(usage["input_tokens"]),
            tokens(usage["output_tokens"]),
            tokens(usage.get("cache_creation_input_tokens") or 0),
            tokens(usage.get("cache_read_input_tokens") or 0),
        )

    def answer(self, reply: Any, prompt: Prompt) -> tuple[str, ToolUse | None]:
        text = "".join(block["text"] for block in reply["content"] if block["type"] == "text")
        call = next((block for block in reply["content"] if block["type"] == "tool_use"), None)
        if call is None or reply.get("stop_reason") == "refusal":
            return text, None
        if reply.get("stop_reason") in ("max_tokens", "model_context_window_exceeded"):
            raise CutShort
        return text, tool_use(call["name"], call["input"], call.get("id"))


def _blocks(turns: Sequence[ConversationTurn]) -> Iterator[tuple[str, dict[str, Any]]]:
    for turn in turns:
        if turn.text.strip():
            yield turn.role, {"type": "text", "text": turn.text}
        call = turn.tool_call
        if call:
            use = {"id": call.id, "name": call.tool, "input": dict(call.args)}
            yield "assistant", {"type": "tool_use", **use}
            result = {"content": turn.tool_result, "is_error": turn.tool_failed}
            yield "user", {"type": "tool_result", "tool_use_id": call.id, **result}
