"""Asking a language model, within a budget. It knows nothing of bodies.

No SDK is imported until an engine is made.
"""

from maxim.reasoning.budget import read_spending
from maxim.reasoning.conversation import ConversationLog, load_context
from maxim.reasoning.engine import (
    ConversationContext,
    ConversationTurn,
    IncomingMessage,
    ReasoningEngine,
    ReasoningEngineNotConfigured,
    ResponseResult,
    ToolUse,
)
from maxim.reasoning.metered import make_engine
from maxim.reasoning.settings import load_settings

__all__ = [
    "ConversationContext",
    "ConversationLog",
    "ConversationTurn",
    "IncomingMessage",
    "ReasoningEngine",
    "ReasoningEngineNotConfigured",
    "ResponseResult",
    "ToolUse",
    "load_context",
    "load_settings",
    "make_engine",
    "read_spending",
]
