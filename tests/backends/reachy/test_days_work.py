"""`maxim drive` from start to end, on the vendor's twin beside a slow meter and a logging board."""

import json
import struct
import subprocess
import sys
import time
from contextlib import closing

import pytest

from tests.backends.boards.modbus.bench import Slave
from tests.backends.reachy.driving import until, variant
from tests.rigs.composed import Board

LOG = (
    "\x1b[0;32mI (5120) wifi: connected, channel 6\x1b[0m\r\n"
    "\x1b[0;32mI (5130) cabinet: temp=41.5\x1b[0m"
)
QUICK = {"motion": {"speed": 1}}


class SlowMeter(Slave):
    """An SDM120, which misses a request that comes within 0.1 s of its last reply."""

    def __init__(self, path):
        self._replied_at, self.missed = 0.0, 0
        volts = struct.unpack(">HH", struct.pack(">f", 230.5))
        super().__init__(dict.fromkeys(range(80), 0) | dict(enumerate(volts)), path)

    def _answer(self, unit, request):
        if time.monotonic() - self._replied_at < 0.1:
            self.missed += 1
            return b""
        self._replied_at = time.monotonic()
        return super()._answer(unit, request)

    close = Slave.unplug


def describe(twin, meter, board):
    # An afternoon's heating in a second.
    heat = {"source": {"time_constant": 0.5, "rise": 130}}
    arm = {
        "sensors": {"temperature": heat},
        "affordances": dict.fromkeys(("reach_right", "posture_right", "lower_right"), QUICK),
    }
    supply = {
        "voltage": {"unit": "V", "range": [0, 300], "healthy": 215, "failed": 190},
        "temperature": {"unit": "degC", "range": [-20, 150], "healthy": 55, "failed": 75},
    }
    grips = {f"{verb}_right": {"motion": {"kind": verb, "speed": 1}} for verb in ("open", "close")}
    parts = {
        "right_arm": arm | {"uses": ["supply"]},
        "right_gripper": {"affordances": grips},
        "supply": {"sensors": supply},
    }
    patient = {"max_age": 10}
    return {
        "body": variant(**parts),
        "watchdog": 10,
        "auto_recover": ["reachy_lower_right"],
        "devices": [
            {"kind": "reachy", "host": "127.0.0.1", "port": twin.port, "twin": True, **patient},
            {
                "kind": "modbus",
                **meter.keys,
                "profile": "sdm120",
                "interval": 0.01,
                "channels": {"voltage": {"vital": "supply.voltage", **patient}},
            },
            {
                "kind": "serial",
                "port": board.port,
                "channels": {"temp": {"vital": "supply.temperature", **patient}},
            },
        ],
    }


def test_a_days_work(twin, tmp_path):
    pytest.importorskip("serial")
    log = tmp_path / "out/events.jsonl"

    def events(kind):
        assert drive.poll() in (None, 0)
        time.sleep(0.03)  # reading the whole log without a pause would starve the twin
        lines = log.read_text().split("\n")[:-1] if log.exists() else []
        return [line for line in map(json.loads, lines) if line["event"] == kind]

    def calls():
        return [
            (line["tool"].removeprefix("reachy_"), line["outcome"]) for line in events("TOOL_CALL")
        ]

    def reach_is():
        changes = (line["changed"].get("reachy_reach_right") for line in events("OFFER"))
        return [change["status"] for change in changes if change]

    def say(*lines):
        print(*lines, sep="\n", file=drive.stdin, flush=True)

    with closing(SlowMeter(tmp_path / "meter")) as meter, Board(LOG) as board:
        (tmp_path / "rig.json").write_text(json.dumps(describe(twin, meter, board)))
        command = [sys.executable, "-m", "maxim", "drive", "rig.json", "--activate", "--json"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([*command, "--out", "out"], cwd=tmp_path, **pipes) as drive:
            try:
                until(lambda: reach_is()[-1:] == ["healthy"], 60)
                say("reach_right x=0.3 z=-0.3", "look_at y=-0.3 z=0", "open_right", "close_right")
                say("posture_right name=held_out")
                until(lambda: ("lower_right", "done") in calls(), 60)
                assert "disabled" in reach_is()
                until(lambda: reach_is()[-1] == "healthy")
                say("move_right elbow_pitch=-0.2", "quit")
                summary = json.loads(drive.communicate(timeout=60)[0])
            finally:
                drive.kill()
    assert drive.returncode == 0 and twin.powered() == set()
    done = [tool for tool, outcome in calls() if outcome == "done" and tool != "posture_right"]
    assert done == [
        "reach_right",
        "look_at",
        "open_right",
        "close_right",
        "lower_right",
        "move_right",
    ]
    assert twin.positions()["r_elbow_pitch"] == pytest.approx(0, abs=0.01)
    assert (summary["faults"], summary["notes"], summary["errors"]) == ({}, [], [])
    supply = [summary["vitals"][f"supply.{name}"]["value"] for name in ("voltage", "temperature")]
    assert supply == [230.5, 41.5] and meter.missed == 0 and len(meter.requests) > 5
