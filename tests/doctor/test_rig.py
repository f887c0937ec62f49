import json
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest

from maxim.backends.boards.serial.player import Socket
from maxim.backends.reachy.latches import Latches
from maxim.doctor import devices
from maxim.home import state_folder
from maxim.scenarios.scenario import load_scenario
from tests.backends.boards.modbus.bench import Slave, device, rig_of, word
from tests.backends.reachy.conftest import make_twin, plain_twin, sdk, twin  # noqa: F401

MODEL = load_scenario({"body": "two_arm", "ticks": 1}).model


def written(rig):
    Path("rig.json").write_text(json.dumps(rig))
    return "--rig", "rig.json"


def serial(port, **channels):
    actions = {"r_fan": {"send": "FAN {on}", "safe": "FAN 0"}}
    channels = channels or {"t": {"vital": "box.t"}}
    return {"kind": "serial", "port": str(port), "channels": channels, "actions": actions}


@pytest.fixture
def board(tmp_path):
    """A board that keeps printing `t`, and must be sent nothing."""
    over = threading.Event()
    with closing(Socket(tmp_path / "board")) as wire:
        wire.plug()

        def speak():
            while not over.wait(0.01):
                wire.send(b"t=21\r\n")

        (thread := threading.Thread(target=speak)).start()
        yield wire.link
        over.set()
        thread.join()
        assert wire.receive() == b""


@pytest.mark.parametrize("rtu", [True, False])
def test_boards_answer_and_are_sent_no_command(checks, board, tmp_path, rtu):
    slave = Slave({0: 111, 1: 0}, tmp_path / "tty" if rtu else None)
    fan = {"r_turn": {"table": "holding", "register": 1, "type": "uint16", "value": 1, "safe": 0}}
    meter = device(slave.keys, {"v": word("v", 0)}, actions=fan, timeout=2)
    found = checks(*written(rig_of(serial(board), meter)))
    slave.unplug()
    names = ["rig", "port_0", "device_0", *["port_1"] * rtu, "device_1"]
    assert [found[name]["status"] for name in names] == ["pass"] * len(names), found
    assert slave.requests
    assert slave.writes == []


def test_a_modbus_device_is_given_the_time_that_its_profile_asks(checks, monkeypatch):
    monkeypatch.setattr(devices, "LISTEN_SECONDS", 0)
    monkeypatch.setattr("maxim.backends.boards.modbus.bus._LONGEST_CONNECT", 0)
    Path("slow.yaml").write_text("connect_delay: 1.1\nchannels: {}\n")
    slave = Slave({0: 111})
    meter = device(slave.keys, {"v": word("v", 0, max_age=1)}, profile="slow", timeout=2)
    found = checks(*written(rig_of(meter)))["device_0"]
    slave.unplug()
    assert found["status"] == "pass", found


def test_a_missing_port_or_silent_device_fails_alone(checks, tmp_path, monkeypatch):
    monkeypatch.setattr(devices, "LISTEN_SECONDS", 0)
    slave = Slave({0: 111})
    silent = device(slave.keys, {"v": word("v", 0)}, device_id=7)
    found = checks(*written(rig_of(serial(tmp_path / "unplugged"), silent)))
    slave.unplug()
    assert [found[n]["status"] for n in ("port_0", "device_0", "device_1")] == [
        "fail",
        "warn",
        "fail",
    ]
    assert found["port_0"]["remediation"].endswith("maxim ports")
    assert "gave 0 of 1 readings. box.v: " in found["device_1"]["detail"]


@pytest.mark.parametrize(("optional", "status"), [(True, "warn"), (False, "fail")])
def test_a_channel_that_never_comes(optional, status, monkeypatch):
    monkeypatch.setattr(devices, "LISTEN_SECONDS", 0.2)
    a, b = (MODEL.signal(f"{side}_arm.temperature") for side in ("left", "right"))
    readings = {a.path: devices.Measurement(1.0, 0.0)}, {b.path: "the board sent -127"}
    found = devices._listen("board", lambda: readings, [a, b], [b.path] * optional, 0, "")
    assert found[:2] == (status, f"board gave 1 of 2 readings. {b.path}: the board sent -127.")


def test_a_reading_outside_the_vitals_range_is_no_answer(checks, board, monkeypatch):
    monkeypatch.setattr(devices, "LISTEN_SECONDS", 0)
    rig = rig_of(serial(board))
    rig["body"]["entity"]["modulators"]["box"]["sensors"]["t"] = {"range": [0, 1]}
    found = checks(*written(rig))["device_0"]
    assert found["status"] == "fail" and "box.t: 21 is" in found["detail"]


def test_a_port_that_the_user_may_not_open(board):
    # Root may open anything, so the child gives that up once it has imported what it needs.
    code = (
        "import grp, json, os, sys; from maxim.doctor.devices import port_access\n"
        "os.getuid() or (os.setgroups([]), os.setgid(65534), os.setuid(65534))\n"
        "for _ in range(2): print(json.dumps(port_access(input())), flush=True)"
    )
    port, found = board.resolve(), []
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as child:
        for mode in (0o666, 0o444):
            port.chmod(mode)
            print(port, file=child.stdin, flush=True)
            found.append(json.loads(child.stdout.readline()))
    (allowed, *_), (status, detail, remediation) = found
    assert (allowed, status) == ("pass", "fail")
    assert "no permission" in detail and remediation.startswith("sudo ")


def test_a_bad_rig_fails_and_the_rest_is_still_checked(checks):
    found = checks(*written({"body": "two_arm", "devices": []}))
    assert "a rig needs a device" in found["rig"]["detail"]
    assert found["latched_faults"]["status"] == "pass"


def test_a_robots_fault_is_reported_and_not_latched(checks, plain_twin, cli):  # noqa: F811
    twin = plain_twin  # noqa: F811 (only its audit tells of a fault)
    robot = {"kind": "reachy", "host": "127.0.0.1", "port": twin.port}
    rig = written({"body": "reachy2", "devices": [robot]})
    twin.apply({"audit": "left_arm", "status": "OverCurrentError"})
    found = checks(*rig)
    assert "reports OverCurrentError in l_arm" in found["device_0"]["detail"]
    assert (found["device_0"]["status"], found["latched_faults"]["status"]) == ("fail", "pass")

    twin.apply({"repair": "left_arm"})
    Latches(state_folder(), {f"localhost:{twin.port}"}).update(
        "maxim-twin", {"l_arm": "OverLoadError"}
    )
    found = checks(*rig)
    assert "has latched OverLoadError in l_arm" in found["device_0"]["detail"]
    clear = f"maxim clear {Path('rig.json').absolute()}"
    assert found["latched_faults"]["remediation"].endswith(clear)

    cli(*clear.split()[1:])
    assert checks(*rig)["device_0"]["status"] == "pass"
    assert (twin.calls, twin.powered()) == ([], set())


def test_latched_faults_are_listed_without_a_rig(checks, paste):
    Latches(state_folder(), {"robot:1"}).update("R1", {"l_arm": "OverLoadError"})
    found = checks()["latched_faults"]
    assert (found["status"], found["remediation"]) == ("warn", None)  # never a bare `rm`
    assert "l_arm of R1 at robot:1: OverLoadError" in found["detail"]
    (state_folder() / "faults/reachy/torn.json").write_text("{")
    found = checks()["latched_faults"]
    assert found["status"] == "fail"
    paste(found["remediation"])
    found = checks()["latched_faults"]
    assert "l_arm of R1" in found["detail"]
    assert found["status"] == "warn" and list(state_folder().rglob("torn.json.*"))
    (state_folder() / "faults/reachy/later.json").write_text('{"version": 2}')
    found = checks()["latched_faults"]
    assert (found["status"], found["remediation"]) == ("fail", None) and "Upgrade" in found[
        "detail"
    ]
