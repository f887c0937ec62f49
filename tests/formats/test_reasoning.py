"""A model's settings, conversation log, recorded calls and spend, as version 1 keeps them."""

import shutil
from datetime import UTC, datetime
from fractions import Fraction
from pathlib import Path

import pytest

import maxim
from maxim.reasoning import load_context, load_settings
from maxim.reasoning.budget import SpendLedger
from maxim.reasoning.metered import read_system_prompt


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(Path(__file__).parent / "samples/v1/llm", tmp_path / "my model")


def test_settings_and_system_prompt(folder):
    settings = load_settings(folder / "config.yaml")
    models = [settings.model_for(rung) for rung in ("normal", "warn_75", "downshift_90")]
    assert models == ["large", "large", "small"]
    assert (settings.price_of("large").cache_read, settings.price_of("small").free) == (0.3, True)
    assert (settings.api_key_env, settings.monthly_budget) == ("LAB_API_KEY", 50)
    assert read_system_prompt(settings) == "You control a robot. Be brief."


def test_conversation_log(folder):
    said = [turn.text for turn in load_context(folder / "conversation.jsonl", "chat").turns]
    assert said == ["How are you?", "Hello. I feel fine.", "Reach up", "Done."]


@pytest.mark.parametrize(("encoding", "end"), [("utf-8", "\n"), ("utf-16", "\r")])
def test_recorded_calls(folder, encoding, end):
    calls = folder / "calls.jsonl"
    calls.write_text(calls.read_text("utf-8"), encoding, newline=end)
    used = maxim.run(folder / "scenario.yaml").llm
    assert (used.replayed, used.models, used.input_tokens) == (True, {"claude-opus-4-7": 2}, 200)


def test_spend(folder):
    ledger = SpendLedger(folder / "spend.sqlite", lambda: datetime(2026, 12, 31, tzinfo=UTC))
    assert ledger.spent() == 5 * Fraction("0.00075")
    assert ledger.add(Fraction(1)) == Fraction("1.00375")
