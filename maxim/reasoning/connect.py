"""From settings to an engine that is ready to call."""

from pathlib import Path

from maxim.errors import MaximError
from maxim.files.text import read_text
from maxim.reasoning.credentials import find_credential
from maxim.reasoning.ledger import Ledger
from maxim.reasoning.metered import MeteredEngine
from maxim.reasoning.providers.anthropic import AnthropicProvider
from maxim.reasoning.providers.openai import OpenAIProvider
from maxim.reasoning.providers.protocol import Provider
from maxim.reasoning.providers.schema import SchemaProvider
from maxim.reasoning.settings import ReasoningSettings


def make_engine(settings: ReasoningSettings) -> MeteredEngine:
    """Check everything that can be checked without a request."""
    prompt = read_system_prompt(settings)
    credential = find_credential(settings)
    provider = _provider(settings)
    # Only now, since the provider has said how to install what this imports.
    from maxim.reasoning.providers.wire import Wire

    wire = Wire(settings, provider, credential)
    return MeteredEngine(settings, prompt, credential, provider, wire, Ledger())


def _provider(settings: ReasoningSettings) -> Provider:
    if settings.provider == "anthropic":
        return AnthropicProvider(settings)
    return (SchemaProvider if settings.tool_mode == "schema" else OpenAIProvider)(settings)


def read_system_prompt(settings: ReasoningSettings) -> str:
    path = Path(settings.system_prompt)
    try:
        text = read_text(path).strip()
    except MaximError as error:
        raise MaximError(f"system_prompt: {error}") from error
    if not text:
        raise MaximError(f"system_prompt: {path}: the file is empty. Say what the model is to do.")
    return text
