"""The reference sketch, compiled for an ATmega328P and run in simavr behind a pty."""

import queue
import re
import shutil
import subprocess
import threading
from functools import reduce
from operator import xor
from pathlib import Path

import pytest

from maxim.library import library_root
from maxim.rigs.loading import read_rig
from tests.rigs.bench import until
from tests.rigs.composed import driving, value

serial = pytest.importorskip("serial")
NEEDED = ("/usr/share/arduino/hardware/arduino/avr/cores", "/usr/include/simavr")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    missing = [program for program in ("gcc", "avr-g++") if not shutil.which(program)]
    if missing := missing + [path for path in NEEDED if not Path(path).exists()]:
        pytest.skip(f"the firmware cannot be built without {', '.join(missing)}")
    folder = tmp_path_factory.mktemp("firmware")
    script = library_root() / "hardware/firmware/build.sh"
    build = subprocess.run(["bash", script, folder], capture_output=True, text=True, check=False)
    assert (build.returncode, build.stderr) == (0, "")
    return folder


class Emulator:
    def __init__(self, process):
        self._input, self._said = process.stdin, queue.SimpleQueue()
        threading.Thread(target=lambda: [*map(self._said.put, process.stdout)]).start()
        self.port = self.said().removeprefix("port ")

    def said(self):
        return self._said.get(timeout=30).strip()

    def apply(self, pin, millivolts):
        print(pin, millivolts, file=self._input, flush=True)


@pytest.fixture
def board(built):
    command = [built / "emulator", built / "sensor_board.elf"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as run:
        try:
            yield Emulator(run)
        finally:
            run.stdin.close()
            run.wait(30)


def test_a_battery_sag_disables_a_tool_and_a_stop_makes_the_fan_safe(board):
    assert board.said() == "fan 0"  # driven low at boot, before anything is sent
    rig = read_rig("arduino").data
    rig["devices"][0]["port"] = board.port
    with driving(rig) as run:
        until(lambda: not run.summary()["disabled"])
        assert value(run, "motor.temperature") == pytest.approx(25, abs=0.3)
        assert value(run, "motor.current") == pytest.approx(0.42, abs=0.05)
        assert value(run, "battery.voltage") == pytest.approx(12.6, abs=0.05)

        board.apply("A2", 2120)
        until(lambda: run.summary()["disabled"] == ["bench_work"])
        until(lambda: value(run, "battery.voltage") == pytest.approx(10.6, abs=0.05))
        assert run.call("bench_work") == ("refused", "disabled")
        run.runner.requests.call("bench_fan", {"duty": 128})
        assert board.said() == "fan 128"
        run.runner.supervisor.stop()
        assert board.said() == "fan 0"

        board.apply("A2", 2520)
        for rail in (5000, 0):  # an open thermistor, and a shorted one
            board.apply("A0", 995)  # 2,485 Ω, which is 60 °C
            until(lambda: value(run, "motor.temperature") == pytest.approx(60, abs=0.5))
            board.apply("A0", rail)
            until(lambda: value(run, "motor.temperature") is None)
            assert "nan" in run.summary()["vitals"]["motor.temperature"]["why"]
            assert value(run, "battery.voltage") > 12


def test_it_prints_checked_lines_and_obeys_only_whole_checked_commands(board):
    def framed(text):
        return b"$%s*%02X\n" % (text, reduce(xor, text))

    assert board.said() == "fan 0"
    with serial.Serial(board.port, 115200, timeout=30) as port:
        port.readline()
        line = port.readline()
        assert re.fullmatch(rb"\$temp=\d+\.\d,amps=0\.\d\d,volts=12\.\d\d\*\w\w\r\n", line)
        assert line.replace(b"\r", b"") == framed(line[1:-5])
        wrong = [b"FAN 256", b"FAN -1", b"FAN 12x", b"FAN ", b"FAN 7" + b" " * 40, b"FUN 9"]
        port.write(b"FAN 1\n$FAN 2\n$FAN 3*00\n" + b"".join(map(framed, wrong)))
        port.write(b"$FAN 4" + framed(b"FAN 200"))
        assert board.said() == "fan 200"
