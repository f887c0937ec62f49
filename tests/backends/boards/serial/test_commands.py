"""`maxim board`, `maxim sniff` and `maxim ports`."""

import itertools
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, closing

import pytest
import yaml

from maxim.backends.boards.ports import open_port
from maxim.backends.boards.serial.player import Socket
from maxim.backends.boards.serial.script import load_script
from maxim.backends.boards.serial.sniffer import sniff
from maxim.cli.checking import check_file
from maxim.cli.views.serial import show_sniffed
from maxim.errors import MaximError
from maxim.library import library_files
from maxim.rigs.loading import load_rig
from maxim.runtime.factory import rig_runner

MAXIM = [sys.executable, "-m", "maxim"]


def test_a_played_board_is_sniffed_and_takes_cues(tmp_path, capsys):
    def answer(cue):
        print(cue, file=board.stdin, flush=True)
        return board.stdout.readline().strip()

    link, script = tmp_path / "port", tmp_path / "script.yaml"
    script.write_text("rate: 200\nchecksum: true\nvalues: {temp: 25}")
    command = [*MAXIM, "board", script, "--link", link, "--control"]
    with subprocess.Popen(command, stdin=-1, stdout=-1, text=True) as board:
        assert board.stdout.readline() == f"playing on {link}\n"
        assert (answer("unplug"), link.is_symlink()) == ("unplugged", False)
        assert answer("temp=-127") == "holding temp at -127"
        assert answer("replug") == "plugged in"
        tries = (sniff(str(link), 9600, 0.2) for _ in range(50))
        found = next(each for each in tries if not each["error"])
        with closing(open_port(str(link), 9600)) as port:
            port.write(b"FAN \x1b1\n")
            assert board.stdout.readline() == "received: FAN \\x1b1\n"
        board.terminate()
        assert (board.wait(), link.is_symlink()) == (143, False)
    proposal = yaml.safe_load(found["proposal"].replace("PART.VITAL", "left_arm.temperature"))
    [device] = load_rig({"body": "two_arm", **proposal}).spec.devices
    assert (device.checksum, device.channels["temp"].invalid) == (True, (-127,))
    show_sniffed(found)
    assert "$temp=-127.00*" in capsys.readouterr().out


MIXED = """\
\x1b[0;32mI (88) pump: flow=3.25\x1b[0m
Tilt X: 1.5, Y: 2.5 deg
Rate X: 3.5, Y: 4.5 deg/s
Probe index: 0
Core: 21.5
Probe index: 1
Core: 22.5
Coil = 60.0*C
Coil = 140.0*F
Run: 8.5 furlongs
Run: 9.5 chains
PPV\t130
"""


def test_what_sniff_proposes_reads_each_sensor_in_a_rig(tmp_path, capsys):
    def board():
        while not done.wait(0.01):
            wire.send(MIXED.encode())

    def known():
        return {path: each.value for path, each in device.read(0.0).measurements.items()}

    done = threading.Event()
    with closing(Socket(tmp_path / "port")) as wire, ExitStack() as stack:
        wire.plug()
        thread = threading.Thread(target=board)
        thread.start()
        stack.callback(thread.join)
        stack.callback(done.set)
        tries = (sniff(str(wire.link), 9600, 0.3 * 2**n) for n in range(6))
        found = next(each for each in tries if each["counts"]["lines read"] > 80)
        proposal = yaml.safe_load(found["proposal"])
        channels = proposal["devices"][0]["channels"]
        sensors = {f"v{at}": {"range": [0, 999]} for at in range(len(channels))}
        for sensor, channel in zip(sensors, channels.values(), strict=True):
            channel["vital"] = sensor
        body = {"entity": {"name": "bench", "sensors": sensors}}
        runner = rig_runner(load_rig({"body": body, **proposal}), sensing=True)
        [device] = runner.rig.devices
        device.connect()
        stack.callback(device.close)
        deadline = time.monotonic() + 20
        while len(known()) < len(sensors) and time.monotonic() < deadline:
            time.sleep(0.01)
        assert dict(zip(channels, known().values(), strict=True)) == {
            "flow": 3.25,
            "tilt x": 1.5,
            "y @ tilt": 2.5,
            "rate x": 3.5,
            "y @ rate": 4.5,
            "core @ probe index=0": 21.5,
            "core @ probe index=1": 22.5,
            "coil @ degc": 60,
            "coil @ degf": 140,
            "run @ furlongs": 8.5,
            "run @ chains": 9.5,
            "ppv": 130,
        }
    assert sorted(found["shared"]["y"]) == ["y @ rate", "y @ tilt"]
    show_sniffed(found)
    assert 'More than one sensor or unit has the key "core"' in capsys.readouterr().out


def test_a_silent_port_is_explained_and_a_link_never_replaces_a_file(tmp_path):
    with closing(Socket(tmp_path / "port")) as wire:
        wire.plug()
        assert "printed nothing" in sniff(str(wire.link), 9600, 0.01)["error"]
        (tmp_path / "file").write_text("mine")
        for taken in ("port", "file"):
            with pytest.raises(MaximError, match="Choose another path"):
                Socket(tmp_path / taken).plug()
    assert (tmp_path / "file").read_text() == "mine"


def test_a_script_ramps_and_repeats(tmp_path):
    path = tmp_path / "script.yaml"
    text = "rate: 1\nline: 'T: {t}'\nvalues: {t: 0}\nsteps: [{seconds: 2, to: {t: 5}}]"
    path.write_text(text)
    script = load_script(str(path))
    lines = [script.render(moment[0]) for moment in itertools.islice(script.moments(), 3)]
    assert lines == ["T: 2.50", "T: 5.00", "T: 2.50"]
    path.write_text(text.replace("{t: 5}", "{u: 5}"))
    with pytest.raises(MaximError, match=r'script.yaml:4: steps\[0\].to.u: "u" is not in'):
        load_script(str(path))
    assert all(load_script(name).steps for name in library_files("hardware/boards"))


def test_check_knows_scripts(tmp_path):
    for name in library_files("hardware/boards"):
        checked = check_file(name, allow_code=False)
        assert (checked.kind, checked.error) == ("board", None)
    path = tmp_path / "script.yaml"
    path.write_text("values: {temp: 0}\nsteps: [{seconds: 2, to: {tmp: 5}}]")
    assert '"tmp" is not in "values"' in check_file(str(path), allow_code=False).error


def test_ports_lists_what_pyserial_finds(cli):
    from serial.tools.list_ports import comports

    listed = cli("ports", "--json").json["ports"]
    assert {port["port"] for port in listed} == {info.device for info in comports()}
