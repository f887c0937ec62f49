"""Device profiles, board scripts and latched faults, as version 1 wrote them."""

import shutil
from itertools import islice
from pathlib import Path

import pytest

from maxim.backends.boards.modbus.profile import ProfileSpec
from maxim.backends.boards.serial.script import parse_script
from maxim.backends.reachy.latches import Latches
from maxim.backends.reachy.limbs import JOINTS
from maxim.errors import MaximError
from maxim.files.document import Document

SAMPLES = Path(__file__).parent / "samples/v1"
READERS = {
    "device_profile.yaml": lambda path: Document.read(path).parse(ProfileSpec),
    "board_script.yaml": lambda path: parse_script(Document.read(path)),
}
SERIAL, ADDRESS = "reachy2-0042", "reachy.example:50051"


def opened(name, folder, change=lambda text: text, encoding="utf-8"):
    (folder / name).write_bytes(change((SAMPLES / name).read_text()).encode(encoding))
    return READERS[name](folder / name)


@pytest.fixture
def fault(tmp_path):
    (path,) = shutil.copytree(SAMPLES / "faults", tmp_path / "faults").rglob("*.json")
    return path


def test_a_device_profile(tmp_path):
    profile = opened("device_profile.yaml", tmp_path)
    assert (profile.baud, profile.parity, profile.stop_bits) == (19200, "even", 2)
    probe, meter = profile.find("TEMP"), profile.find("energy")
    assert (probe.table, probe.start, probe.scale, probe.offset) == ("holding", 4, 0.1, -0.5)
    assert (probe.decode([0x8000]),) == probe.invalid
    assert (meter.start, meter.decode([1, 2]), meter.unit) == (30001, 0x20001, "Wh")


def test_a_board_script(tmp_path):
    script = opened("board_script.yaml", tmp_path)
    assert [(script.render(values), *rest) for values, *rest in islice(script.moments(), 4)] == [
        ("Temp: 52.50 *C  Volts: 12.50", "heating", None),
        ("Temp: 80.00 *C  Volts: 12.50", "", None),
        ("Temp: 80.00 *C  Volts: 11.50", "", "unplug"),
        ("Temp: 80.00 *C  Volts: 11.50", "", None),
    ]


@pytest.mark.parametrize("name", READERS)
def test_a_file_from_windows_is_the_same_and_a_newer_one_is_refused(tmp_path, name):
    saved = opened(name, tmp_path, lambda text: text.replace("\n", " \r\n"), "utf-16")
    assert saved == opened(name, tmp_path)
    with pytest.raises(MaximError, match="Upgrade"):
        opened(name, tmp_path, lambda text: text.replace("version: 1", "version: 2"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_latched_fault(tmp_path, fault, encoding):
    fault.write_text(fault.read_text(), encoding, newline="\r\n")
    latches = Latches(tmp_path, {ADDRESS})
    latches.update(SERIAL, {})
    assert list(latches.faults) == ["r_arm"]
    assert latches.clear() == ["r_arm: OverCurrentError"]


def test_a_newer_fault_stops_everything_and_is_neither_replaced_nor_cleared(tmp_path, fault):
    fault.write_text(newer := fault.read_text().replace('"version": 1', '"version": 2'))
    latches = Latches(tmp_path, {ADDRESS})
    latches.update(SERIAL, {"r_arm": "OverTemperatureError"})
    assert latches.faults.keys() == JOINTS.keys()
    assert "Upgrade Maxim" in latches.faults["neck"]
    with pytest.raises(MaximError, match=r"format version 2, .* Upgrade Maxim"):
        latches.clear()
    assert fault.read_text() == newer
