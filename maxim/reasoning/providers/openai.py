"""Any server that speaks OpenAI's chat completions, with its own tool calling."""

import json
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import urlsplit

from maxim.extras import import_extra
from maxim.reasoning.budget import Usage
from maxim.reasoning.engine import ConversationTurn, ToolUse
from maxim.reasoning.providers.protocol import PLACEHOLDER_KEY, CutShort, Prompt, tokens, tool_use
from maxim.reasoning.settings import ReasoningSettings


class OpenAIProvider:
    """The `Provider` for chat completions with native tool calls."""

    def __init__(self, settings: ReasoningSettings) -> None:
        self.sdk = import_extra("openai", "llm")
        self.headers: dict[str, str] = {}
        self._settings = settings

    def endpoint(self, http_client: Any) -> Any:
        return self.sdk.AsyncOpenAI(
            api_key=PLACEHOLDER_KEY,
            base_url=self._settings.base_url,
            timeout=self._settings.timeout,
            max_retries=0,
            http_client=http_client,
        ).chat.completions

    def request(self, prompt: Prompt) -> dict[str, Any]:
        # OpenAI's own newer models refuse the older name, which is all that some servers know.
        hosted = urlsplit(self._settings.base_url).hostname == "api.openai.com"
        request: dict[str, Any] = {
            "model": prompt.model,
            "max_completion_tokens" if hosted else "max_tokens": self._settings.max_tokens,
            "messages": [{"role": "system", "content": prompt.system}, *_messages(prompt.turns)],
        }
        if self._settings.temperature is not None:
            request["temperature"] = self._settings.temperature
        if prompt.tools:
            functions = [
                {"name": t.name, "description": t.description, "parameters": dict(t.input_schema)}
                for t in prompt.tools
            ]
            request["tools"] = [{"type": "function", "function": each} for each in functions]
            request["tool_choice"] = "required" if prompt.must_call else "auto"
            request["parallel_tool_calls"] = False
        return request

    def usage(self, reply: Any) -> Usage:
        usage = reply["usage"]
        prompt = tokens(usage["prompt_tokens"])
        cached = tokens((usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0)
        cached = min(cached, prompt)
        return Usage(prompt - cached, tokens(usage["completion_tokens"]), cache_read=cached)

    def answer(self, reply: Any, prompt: Prompt) -> tuple[str, ToolUse | None]:
        choice = reply["choices"][0]
        message = choice["message"]
        text = message.get("content") or message.get("refusal") or ""
        if isinstance(text, list):
            text = "".join(part["text"] for part in text if part["type"] == "text")
        if not message.get("tool_calls"):
            return text, None
        if choice.get("finish_reason") == "length":
            raise CutShort
        call = message["tool_calls"][0]
        args = call["function"].get("arguments")
        if isinstance(args, str):
            args = json.loads(args.strip() or "{}")
        return text, tool_use(call["function"]["name"], args, call.get("id"))


def _messages(turns: Sequence[ConversationTurn]) -> Iterator[dict[str, Any]]:
    for turn in turns:
        call = turn.tool_call
        if call:
            function = {"name": call.tool, "arguments": json.dumps(dict(call.args))}
            calls = [{"id": call.id, "type": "function", "function": function}]
            yield {"role": "assistant", "content": turn.text.strip() or None, "tool_calls": calls}
            yield {"role": "tool", "tool_call_id": call.id, "content": turn.tool_result}
        else:
            yield {"role": turn.role, "content": turn.text}
