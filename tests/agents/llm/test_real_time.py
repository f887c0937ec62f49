"""On the wall clock the model thinks on a worker, while sensing and stopping go on."""

import threading
from types import SimpleNamespace

import pytest

from maxim.draws import Draws
from maxim.runtime.factory import scenario_runner
from maxim.scenarios.scenario import load_scenario
from tests.backends.slow import SlowDevice
from tests.reasoning.standin import Reply
from tests.rigs.bench import LEFT, RIGHT, rig, running, until


@pytest.fixture
def llm_rig(sim, monkeypatch):
    return lambda **agent: rig(agent=sim({"interval": 0, **agent})["agent"])


def test_a_stop_drops_the_thought_in_the_making_and_no_other_begins(server, llm_rig):
    answer = threading.Event()
    server.script(Reply(tool=LEFT, wait_for=answer))
    with running(llm_rig()) as run:
        server.wait_for_requests(1)
        run.ticks()
        run.runner.supervisor.stop()
        run.ticks()
        answer.set()
        until(lambda: run.runner.scenario.llm.used().answered)
        run.ticks(10)
        assert len(server.requests) == 1
        run.clear()
        until(lambda: run.right.started)
        run.ticks(10)
    assert (run.left.started, run.right.started, run.error) == ([], [RIGHT], None)
    assert len(server.requests) == 2, "and none while the motion runs"
    assert "not run: the body was stopped" in server.requests[1].text
    assert "wait" not in run.result.calls


def test_after_an_error_the_fallback_acts_and_the_server_is_left_alone(server, llm_rig):
    server.reply = Reply(status=529)
    with running(llm_rig(fallback="random"), before=quick) as run:
        until(lambda: len(run.left.started + run.right.started) >= 5)
        seconds = run.runner.clock.elapsed()
    assert len(server.requests) <= 1 + seconds


def test_the_limit_on_requests_holds_in_a_run_of_no_set_length(server, llm_rig):
    with running(llm_rig(max_requests=2), before=quick) as run:
        until(lambda: "request_limit" in run.runner.scenario.llm.used().errors)
    assert len(server.requests) == 2
    assert server.requests[1].messages[-2]["content"] == "done"


def test_a_scenario_on_a_paced_backend_does_not_wait_for_the_model(server, sim, register_backend):
    backend = register_backend("slow", SlowDevice)
    server.reply = Reply(fault="hang")
    runner = scenario_runner(load_scenario(sim(ticks=5, dt=0.001)), Draws(0), backend)
    runner.observers.append(SimpleNamespace(observe=lambda step: server.wait_for_requests(1)))
    result = runner.run()
    assert (result.ticks, result.llm.errors, len(server.requests)) == (5, {"run_ended": 1}, 1)
    assert result.exit_status == 3


def test_a_rig_that_ends_during_a_request_fails_only_if_none_was_answered(server, llm_rig):
    server.reply = Reply(fault="hang")
    with running(llm_rig()) as run:
        server.wait_for_requests(1)
    assert "never answered" in run.result.llm.trouble() and run.result.exit_status == 3
    server.script(Reply(tool=LEFT))
    with running(llm_rig(), before=quick) as run:
        server.wait_for_requests(3)
    assert (run.result.llm.errors, run.result.exit_status) == ({}, 0)


def quick(run):
    run.left.seconds = run.right.seconds = 0
