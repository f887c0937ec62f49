"""What models are told."""

import json
import os
from pathlib import Path

from maxim.api.live import open_live
from maxim.interop.mcp.wording import instructions
from maxim.memory.items import MemoryItem
from maxim.runtime.memory.summary import MAX_SUMMARY_LENGTH
from tests.reasoning.standin import Reply
from tests.runtime.memory.stored import FILE, add, items, run, setting

DECISION = "never lift over 1 kg with the left arm"


def told():
    body = open_live("two_arm")
    body.runner.remember(FILE)
    return body


def test_decisions_come_first_and_no_inner_number_is_shown():
    add(MemoryItem("semantic", DECISION))
    run(setting("left_arm", 0.5317), agent={"kind": "learner", "heed": 0}, ticks=30)
    add(MemoryItem("episodic", "the table\nwobbles", ("pinned",)))
    text = instructions(told())
    wanted = [
        DECISION,
        "left_arm felt strained",
        "avoided",
        "table wobbles",
        "worked",
        "last calls",
    ]
    places = [text.index(each) for each in wanted]
    assert places == sorted(places)
    unargued = " ".join(line.partition("{")[0] for line in text.splitlines())
    assert any("pain" in item.data for item in items())
    assert "0." not in unargued


def test_the_summary_is_bounded_and_a_decision_left_out_is_reported(caplog):
    add(MemoryItem("semantic", DECISION))
    add(*(MemoryItem("episodic", f"note {n} " * 20, ("pinned",)) for n in range(100)))
    assert DECISION in (summary := told().memories)
    assert MAX_SUMMARY_LENGTH - 300 < len(summary) <= MAX_SUMMARY_LENGTH
    assert not caplog.text
    add(MemoryItem("semantic", "long " * 1000))
    assert DECISION in told().memories
    assert "1 of the 2 decisions" in caplog.text


def test_a_python_agent_is_given_it():
    add(MemoryItem("semantic", DECISION))
    seen = []
    options = {"agent": lambda seed: lambda percept: seen.append(percept.memories)}
    run(ticks=1, options=options)
    run(ticks=1, options=options, memory=None)
    assert DECISION in seen[0] and seen[1] == ""


def test_the_llm_agent_and_chat_send_it_to_their_model(server, cli):
    add(MemoryItem("semantic", DECISION))
    run(agent={"kind": "llm", "goal": "Tidy up.", "config": server.settings()}, ticks=1)
    assert DECISION in json.dumps(server.requests[-1].body)

    server.script(Reply(text="Hello."))
    Path("model.json").write_text(json.dumps(server.settings()))
    Path("typed").write_text("hello\n")
    before = os.dup(0)
    with Path("typed").open() as typed:
        os.dup2(typed.fileno(), 0)
        try:
            ran = cli("chat", "two_arm", "--config", "model.json", "--memory", FILE)
        finally:
            os.dup2(before, 0)
            os.close(before)
    sent = json.dumps(server.requests[-1].body)
    assert ("hello" in sent, DECISION in sent, "robot_reach_right worked" in sent) == (True,) * 3
    assert (ran.status, "1 decision" in ran.err) == (0, True)
