"""What reaches the wire, and what the agent does with the answer."""

import re

import pytest

import maxim
from maxim.draws import Draws
from maxim.reasoning import ResponseResult, ToolUse
from maxim.runtime.factory import scenario_runner
from maxim.scenarios.scenario import load_scenario
from tests.backends.slow import Slow
from tests.reasoning.standin import KEY, KEY_VARIABLE, Reply

LEFT, RIGHT = "robot_reach_left", "robot_reach_right"


@pytest.mark.parametrize(
    "how", [{"provider": "anthropic"}, {"tool_mode": "native"}, {"tool_mode": "schema"}], ids=str
)
def test_the_wire_lacks_the_disabled_tool_and_has_a_phrase_but_no_number(
    server, sim, monkeypatch, how
):
    monkeypatch.setenv(KEY_VARIABLE, KEY)
    server.script(Reply(tool=RIGHT), Reply(tool="orient"), Reply(tool=LEFT))
    events = [
        {"at": 0, "set": "left_arm", "value": 0.173},
        {"at": 0, "set": "right_arm.structure", "value": 0.0},
        {"at": 0, "set": "right_gripper", "value": 0.919},
    ]
    maxim.run(sim({"config": server.settings(**how)}, ticks=4, events=events))

    first, *_, last = server.requests
    assert LEFT not in first.raw
    assert LEFT not in last.tools
    assert first.tools[RIGHT].endswith("(feels weakened, prone to failing)")
    assert "Your goal: Tidy up." in first.system
    assert re.search(r"It caused \w+ pain", last.text)
    assert "left_arm.temperature" in last.text
    assert f"{LEFT} cannot be used: left_arm does not respond" in last.text
    assert not re.search(r"\.173|\.33|\.919|integrity|health|structure", last.raw)
    assert set(re.findall(r"\b0\.\d+", last.raw)) <= {"0.0", "0.5"}  # in the schema of height


def test_only_the_last_calls_are_sent_and_a_bad_name_does_not_spoil_them(server, sim):
    server.script(*(Reply(tool=RIGHT, args={"height": h}) for h in (0.11, 0.22)))
    server.script(Reply(tool="no such tool!"))
    result = maxim.run(sim({"history": 2}, ticks=4))
    last = server.requests[-1]
    assert ("0.11" in last.raw, "0.22" in last.raw) == (False, True)
    assert "There is no tool" in last.text
    assert result.llm.answered == 4


def test_harm_and_relief_that_no_call_caused_are_told_once(server, sim):
    events = [{"at": 1, "set": "left_arm", "value": 0.2}, {"at": 2, "repair": "left_arm"}]
    maxim.run(sim(ticks=5, events=events))
    prompts = [request.messages[-1]["content"] for request in server.requests]
    assert "You feel severe pain." in prompts[2]
    assert "left_arm feels better." in prompts[3]
    assert prompts[4] == prompts[0]


@pytest.mark.parametrize(("length", "requests"), [(1, 6), (5, 2)])
def test_it_is_not_asked_until_its_motion_has_ended_and_been_heard(
    server, sim, register_backend, length, requests
):
    maxim.run(sim(ticks=12), backend=register_backend("slow", lambda: Slow(length)))
    assert len(server.requests) == requests
    assert server.requests[1].messages[-2]["content"] == "done"


def test_it_is_not_asked_while_the_body_is_stopped(server, sim):
    runner = scenario_runner(load_scenario(sim(ticks=6)), Draws(0))
    server.script(Reply(tool=RIGHT), lambda _: runner.engine.latch.trip("test") or "OK")
    runner.run()
    assert len(server.requests) == 2


def test_an_interval_spaces_the_requests(sim):
    assert maxim.run(sim({"interval": 0.3}, ticks=7)).llm.requests == 3


def test_after_errors_it_waits_and_asks_ever_less_often(server, sim):
    server.reply = Reply(status=500)
    result = maxim.run(sim(ticks=20))
    assert result.llm.errors == {"sdk_5xx": 5}  # at ticks 0, 1, 3, 7 and 15
    assert list(result.calls) == ["wait"]
    assert (result.passed, result.exit_status) == (False, 3)


def test_the_fallback_acts_only_until_the_model_is_back(server, sim):
    server.script(Reply(status=429), "I would rather talk.")
    server.reply = Reply(tool="orient")
    result = maxim.run(sim({"fallback": "random"}, ticks=5))
    assert result.llm.errors == {"sdk_rate_limited": 1, "no_tool_call": 1}
    assert (result.llm.fallbacks, result.calls["orient"]["done"]) == (3, 2)
    assert "was called for you: done" in server.requests[2].text
    assert result.exit_status == 0


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        ({"goal": " "}, "agent.goal: say what"),
        ({"fallback": {"kind": "llm"}}, 'agent.fallback.kind: unknown kind "llm"'),
        ({"config": "locl"}, 'agent.config: no configuration "locl".*"local"'),
        ({"config": {"system_prompt": "gone.md"}}, "agent.config: system_prompt: .*gone.md"),
        ({"config": {"api_key_env": ["sk-1"]}}, "does not belong in a file.$"),
        ({"replay": "gone.jsonl"}, "agent.replay: gone.jsonl: cannot be read"),
    ],
)
def test_a_bad_agent_is_refused_by_name(sim, agent, message):
    with pytest.raises(maxim.MaximError, match=message):
        load_scenario(sim(agent))


class Stubborn:
    def __init__(self, response):
        self.response = response

    def respond(self, message, context):
        return self.response


def test_a_users_own_engine_takes_the_place_of_the_provider_and_the_recording(server, sim):
    engine = Stubborn(ResponseResult(tool_call=ToolUse(LEFT), model_used="mine"))
    result = maxim.run(sim({"replay": "gone.jsonl"}), engine=engine)
    assert (result.llm.models, list(result.calls), server.requests) == ({"mine": 3}, [LEFT], [])


@pytest.mark.parametrize(
    ("keys", "options", "message"),
    [
        ({}, {"engine": Stubborn}, "takes an object with a respond"),
        ({}, {"engine": Stubborn("wait")}, "returned str, not a ResponseResult"),
        ({}, {"engine": Stubborn(None), "config": "local"}, "only one of config= and engine="),
        ({}, {"agent": print, "replay": "calls.jsonl"}, "only one of agent= and replay="),
        ({"agent": "random"}, {"engine": Stubborn(None)}, 'engine= needs an agent of kind "llm"'),
    ],
)
def test_an_engine_that_cannot_be_used_is_refused(sim, keys, options, message):
    with pytest.raises(maxim.MaximError, match=message):
        maxim.run(sim() | keys, **options)
