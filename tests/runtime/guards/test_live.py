"""The guards in real time: on a rig, and through the MCP SDK's client."""

import json
import re

import pytest

from maxim.files.lock import locked
from maxim.guards import constants
from maxim.guards.guard import Guards
from maxim.guards.settings import set_mode
from maxim.home import guard_folder
from maxim.interop.mcp import server
from maxim.runtime.guards import live
from tests.interop.mcp_server.served import serving
from tests.rigs.bench import LEFT, RIGHT, rig, running, until

SENSE = "sense_robot"
BROKEN = [{"at": 0, "set": "left_arm", "value": 0}]


@pytest.fixture(autouse=True)
def _bench_on_a_busy_machine(monkeypatch):
    for module in (live, server):
        monkeypatch.setattr(module, "ADVICE_TIMEOUT", 30)


@pytest.fixture
def anyio_backend():
    return "asyncio"


async def texts(client, *tools):
    return [[item.text for item in (await client.call_tool(tool)).content] for tool in tools]


@pytest.mark.anyio
async def test_mcp_adds_advice_as_an_item_of_its_own_and_shares_the_score(tmp_path):
    with serving(tmp_path, rig(right={"seconds": 0}, events=BROKEN)) as served:
        async with served.client("auto") as client:
            *_, fourth, fifth, acted = await texts(client, *[SENSE] * 5, RIGHT)
            assert (len(fourth), len(acted)) == (2, 1) and fifth[:2] == fourth
            assert fifth[2].startswith("Paralysis guard: 5")
            assert [len(each) for each in await texts(client, *[LEFT] * 7)] == [1] * 7
            assert not any(guard_folder().iterdir())
            set_mode("advisory")
            *_, calm, advised = await texts(client, *[LEFT] * 7)
            assert calm == advised[:1] and advised[1].startswith("Panic guard, level 2")
            assert not re.search(r"\d\.\d", advised[1]) and Guards.in_folder().status().level == 2
            assert len((await texts(client, "orient"))[0]) == 2
            assert Guards.in_folder().status().level == 1
    telemetry = (guard_folder() / "panic.jsonl").read_text().splitlines()
    assert [e["channel"] for e in map(json.loads, telemetry) if e["event"] == "injection"] == [
        "mcp"
    ]


@pytest.mark.anyio
async def test_a_held_lock_costs_the_advice_and_not_the_call(tmp_path, monkeypatch):
    monkeypatch.setattr(server, "ADVICE_TIMEOUT", 0.01)
    monkeypatch.setattr(constants, "LOCK_TIMEOUT", 60)
    set_mode("advisory")
    with serving(tmp_path, rig(right={"seconds": 0})) as served:
        async with served.client("auto") as client:
            with locked(guard_folder() / constants.LOCK_FILE):
                assert all(each[0].startswith("done") for each in await texts(client, RIGHT, RIGHT))
    assert Guards.in_folder().status().load == 2


def test_on_a_rig_only_the_agents_own_calls_count(tmp_path, monkeypatch):
    (tmp_path / "stubborn.py").write_text(
        "plan, heard = [], []\n"
        "def decide(percept):\n"
        "    heard.append(percept.advice)\n"
        "    return plan.pop() if plan else None\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    stubborn = __import__("stubborn")
    agent = {"kind": "python", "decide": "stubborn:decide"}
    with running(rig(events=BROKEN, agent=agent, guards={"mode": "advisory"})) as run:
        assert [run.call(LEFT)[0] for _ in range(6)] == ["refused"] * 6
        stubborn.plan += [LEFT] * 7
        until(lambda: not stubborn.plan and any(stubborn.heard))
    status = Guards.in_folder(settings=run.runner.scenario.guard_settings).status()
    assert (status.load, status.level, run.result.guards.advised) == (7, 2, 1)


def test_an_agent_that_cannot_hear_stays_out_of_the_workspace():
    set_mode("advisory")
    agent = {"kind": "scripted", "calls": [{"at": 1, "every": 1, "tool": LEFT}]}
    with running(rig(events=BROKEN, agent=agent)) as run:
        run.ticks(10)
    assert run.result.guards.peak_level == 3 and Guards.in_folder().status().score == 0
