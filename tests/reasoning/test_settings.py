"""The settings file and the system prompt."""

import re
from pathlib import Path

import pytest

from maxim import MaximError
from maxim.library import library_files
from maxim.reasoning import load_settings
from tests.reasoning.asking import ask

LOCAL = "provider: openai\nbase_url: http://127.0.0.1:1/v1\n"


def test_the_library():
    assert all(load_settings(name) for name in library_files("configs"))
    default = load_settings()
    assert default.timeout == 60 and default.models == load_settings("anthropic").models
    prompt = Path(default.system_prompt).read_text()
    assert not re.search("damag|integrity|weak|strain|hurt|pain|broken|feel", prompt, re.I)


def test_a_file_states_only_what_differs(tmp_path):
    (tmp_path / "lab").mkdir()
    (tmp_path / "lab/mine.yaml").write_text(
        "models: {normal: new}\nprices: {new: {input: 1, output: 2}}\nsystem_prompt: mine.md"
    )
    settings = load_settings("lab/mine", folder=tmp_path)
    assert settings.model_for("normal") == "new"
    assert settings.price_of(settings.model_for("warn_75")).output == 15
    assert settings.system_prompt == str(tmp_path / "lab/mine.md")
    assert load_settings({"model": "claude-sonnet-4-6"}).model_for("downshift_90").endswith("4-6")


@pytest.mark.parametrize(
    ("text", "error"),
    [
        (LOCAL + "model: tiny", ':3: model: "tiny" has no price'),
        ("models: {warn_75: new}", '"new" has no price'),
        ("model: new\nprice: {}", '"input" is missing'),
        ("model: new\nprices: {new: }", '"input" is missing'),
        ("model: new\nprice: 3", 'expected "free"'),
        ("price: free", 'goes with "model"'),
        ("model: a\nmodels: {normal: b}", "not both"),
        (LOCAL, "no model is named"),
        (LOCAL.replace("openai", "OpenAI"), 'Did you mean "openai"'),  # and not Anthropic's key
        ("provider: openai", '"base_url" is missing'),
        ("base_url: localhost:8080", "expected an http"),
        ("base_url: https://me:sk-secret@host", "cannot hold a password"),
        ("api_key_env: sk-secret", "does not belong in a file"),
        ("api_key: sk-secret", 'Did you mean "api_key_env"'),
        ("tool_mode: schema", "provider: openai"),
        ("temperature: 0", "provider: openai"),
        ("monthly_budget: -1", "at least 0"),
        ("version: 2", "reads version 1"),
    ],
)
def test_bad_settings_are_refused_by_place(tmp_path, text, error):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(MaximError, match=r"bad.yaml:\d") as refusal:
        load_settings(tmp_path / "bad.yaml")
    assert error in str(refusal.value) and "sk-secret" not in str(refusal.value)


def test_the_prompt_must_be_there(connect, server, tmp_path):
    prompt = tmp_path / "prompt.md"
    for path in (prompt, tmp_path):
        with pytest.raises(MaximError, match=r"system_prompt: .* cannot be read"):
            connect(system_prompt=path)
    prompt.write_text(" \n")
    with pytest.raises(MaximError, match="is empty"):
        connect(system_prompt=prompt)
    prompt.write_text("Sé breve.", "utf-16")
    ask(connect(system_prompt=prompt))
    assert server.requests[0].system == "Sé breve."
