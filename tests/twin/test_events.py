"""Events, through the vendor's bare stubs, whose calls can have deadlines."""

import socket

import pytest

from maxim.draws import Draws
from maxim.errors import MaximError
from maxim.runtime.factory import scenario_runner
from maxim.scenarios.scenario import load_scenario

grpc = pytest.importorskip("grpc")
pb = pytest.importorskip("reachy2_sdk_api.reachy_pb2")
stubs = pytest.importorskip("reachy2_sdk_api.reachy_pb2_grpc")

ROBOT, STREAM = pb.ReachyId(), pb.ReachyStreamStateRequest(publish_frequency=100)
PATIENT = {"timeout": 20, "wait_for_ready": True}


@pytest.fixture
def served(start):
    channels = []

    def serve(**options):
        twin = start(kinematic=True, **options)
        quick = [(f"grpc.{k}_reconnect_backoff_ms", 100) for k in ("initial", "min", "max")]
        channels.append(grpc.insecure_channel(f"127.0.0.1:{twin.port}", quick))
        return twin, stubs.ReachyServiceStub(channels[-1])

    yield serve
    for channel in channels:
        channel.close()


def audit(stub):
    status = stub.Audit(ROBOT, **PATIENT)
    return [
        arm.elbow_status.errors[0].details for arm in (status.r_arm_status, status.l_arm_status)
    ]


def heat(stub):
    return stub.GetReachyState(ROBOT).r_arm_state.elbow_state.temperature.motor_1.value


def test_heat_warns_and_passes_but_a_fault_stays_until_repair(served, until):
    twin, stub = served()
    twin.apply({"set": "right_arm.temperature", "value": 65.05})
    assert heat(stub) == pytest.approx(65, abs=2)
    until(lambda: audit(stub) == ["Ok", "Ok"] and heat(stub) < 65)
    twin.apply({"set": "right_arm.temperature", "value": 72})
    assert audit(stub) == ["HighTemperatureState", "Ok"]
    twin.apply({"set": "right_arm.temperature", "value": 75})
    twin.apply({"set": "right_arm.temperature", "value": 30})
    twin.apply({"audit": "left_arm", "status": "OverCurrentError"})
    assert audit(stub) == ["OverTemperatureError", "OverCurrentError"]
    twin.apply({"repair": "right_arm"})
    assert audit(stub) == ["Ok", "OverCurrentError"]


def test_constant_temperatures_hide_the_heat_but_not_the_audit(served):
    twin, stub = served(constant_temperatures=True)
    twin.apply({"set": "right_arm.temperature", "value": 72})
    assert (heat(stub), audit(stub)[0]) == (40, "HighTemperatureState")


def test_a_frozen_link_answers_nothing_and_forgets_abandoned_commands(served, until):
    twin, stub = served()
    audit(stub)
    twin.apply({"link": "freeze"})
    with pytest.raises(grpc.RpcError, match="DEADLINE_EXCEEDED"):
        stub.SendComponentsCommands(pb.ReachyComponentsCommands(), timeout=0.1)
    with pytest.raises(grpc.RpcError, match="DEADLINE_EXCEEDED"):
        next(stub.StreamReachyState(STREAM, timeout=0.2))
    twin.apply({"link": "freeze", "for": 1})
    assert audit(stub) == ["Ok", "Ok"] and twin.calls == []


def test_a_dropped_link_cuts_and_refuses_then_returns_on_the_same_port(served):
    twin, stub = served()
    next(stream := stub.StreamReachyState(STREAM, **PATIENT))
    twin.apply({"link": "drop"})
    with pytest.raises(grpc.RpcError, match="UNAVAILABLE"):
        list(stream)
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", twin.port))
    twin.apply({"link": "restore"})
    assert audit(stub) == ["Ok", "Ok"]


def test_streams_end_cleanly_while_calls_are_answered(served):
    twin, stub = served()
    next(stream := stub.StreamReachyState(STREAM, **PATIENT))
    twin.apply({"link": "end_stream"})
    list(stream)
    assert list(stub.StreamReachyState(STREAM, **PATIENT)) == []
    assert audit(stub) == ["Ok", "Ok"]
    twin.apply({"link": "restore"})
    assert next(stub.StreamReachyState(STREAM, **PATIENT)).r_arm_state.activated


def test_a_scenario_plays_by_tick_and_by_condition(served, until):
    hot = {"field": "right_arm.temperature", "op": ">", "value": 70}
    events = [
        {"at": 2, "set": "right_arm.temperature", "value": 80},
        {"when": hot, "audit": "left_arm", "status": "SensorError"},
    ]
    _, stub = served(scenario={"body": "reachy2_mobile", "ticks": 9, "dt": 0.02, "events": events})
    assert audit(stub) == ["Ok", "Ok"]
    until(lambda: audit(stub) == ["OverTemperatureError", "SensorError"])
    assert stub.GetReachyState(ROBOT).HasField("mobile_base_state")


def test_bad_events_are_explained_and_change_nothing(served):
    twin, stub = served(mobile=True)
    for event, cause in [
        ({"link": "frezee"}, 'Did you mean "freeze"'),
        ({"link": "restore", "for": 3}, "no duration"),
        ({"audit": "right_amr", "status": "Unknown"}, 'Did you mean "right_arm"'),
        ({"audit": "neck", "status": "OverCurrent"}, "OverCurrentError"),
        ({"audit": "battery", "status": "Unknown"}, "no motors"),
        ({"at": 3, "link": "drop"}, "at once"),
        ({"sensor": "neck", "fault": "dropout"}, "whoever reads"),
        ({"payload": "right_arm", "mass": 1}, "needs physics"),
        ([], "a mapping"),
    ]:
        with pytest.raises(MaximError, match=cause):
            twin.apply(event)
    assert audit(stub) == ["Ok", "Ok"]


def test_a_busy_port_and_another_body_are_refused(start):
    with pytest.raises(MaximError, match=r"cannot listen on 127\.0\.0\.1"):
        start(port=start(kinematic=True).port)
    with pytest.raises(MaximError, match='needs the body "reachy2"'):
        start(scenario={"body": "two_arm", "ticks": 1})


@pytest.mark.parametrize("event", [{"link": "drop"}, {"audit": "neck", "status": "Unknown"}])
def test_the_bullet_backend_refuses_events_of_a_server(event):
    pytest.importorskip("pybullet")
    spec = {"body": "reachy2", "backend": "bullet", "ticks": 2, "events": [{"at": 0, **event}]}
    with pytest.raises(MaximError, match=r"events\[0\].*backend: reachy"):
        scenario_runner(load_scenario(spec), Draws(0, 1))
