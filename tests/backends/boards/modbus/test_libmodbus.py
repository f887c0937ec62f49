"""Against libmodbus, which shares no code with pymodbus. The words are written out by hand."""

import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.backends.boards.modbus.bench import device, rig_of, running, until, word


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    header = "#include <modbus/modbus.h>"
    if not shutil.which("gcc"):
        pytest.skip("gcc is not installed")
    if subprocess.run(["gcc", "-E", "-"], input=header, text=True, capture_output=True).returncode:
        pytest.skip("libmodbus-dev is not installed")
    built = tmp_path_factory.mktemp("libmodbus") / "slave"
    subprocess.run(
        ["gcc", Path(__file__).with_name("slave.c"), "-lmodbus", "-o", built], check=True
    )
    return built


@pytest.fixture
def serve(program, tmp_path):
    def start(*command):
        process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
        stack.callback(process.kill)
        return process

    def serve(link, words):
        near, far = tmp_path / "near", tmp_path / "far"
        if link == "rtu":
            if not shutil.which("socat"):
                pytest.skip("socat is not installed")
            start("socat", f"pty,raw,echo=0,link={near}", f"pty,raw,echo=0,link={far}")
            until(lambda: near.exists() and far.exists())
        port = int(
            start(program, far if link == "rtu" else "tcp", *map(str, words)).stdout.readline()
        )
        return {"host": "127.0.0.1", "tcp_port": port} if port else {"port": str(near)}

    with ExitStack() as stack:
        yield serve


LAYOUTS = [
    ("int16", "ABCD", "ffff", -1),
    ("uint16", "ABCD", "ffff", 65535),
    ("uint16", "BADC", "0102", 0x0201),
    ("int32", "ABCD", "ffff fffe", -2),
    ("uint32", "ABCD", "8102 0304", 0x81020304),
    ("uint32", "CDAB", "0304 8102", 0x81020304),
    ("uint32", "BADC", "0281 0403", 0x81020304),
    ("uint32", "DCBA", "0403 0281", 0x81020304),
    ("int64", "CDAB", "fffd ffff ffff ffff", -3),
    ("uint64", "ABCD", "0000 0001 0203 0405", 0x0102030405),
    ("uint64", "BADC", "0000 0100 0302 0504", 0x0102030405),
    ("uint64", "DCBA", "0504 0302 0100 0000", 0x0102030405),
    ("float16", "ABCD", "c100", -2.5),
    ("float32", "ABCD", "4366 199a", 230.1),
    ("float32", "DCBA", "9a19 6643", 230.1),
    ("float64", "CDAB", "999a 9999 9999 3fb9", 0.1),
]


@pytest.mark.parametrize("link", ["rtu", "tcp"])
def test_every_table_type_and_order(serve, link):
    words, channels, expected = [], {}, {}
    for kind, order, hexadecimal, value in LAYOUTS:
        for table in ("input", "holding"):
            name = f"{table}_{kind}_{order}"
            channels[name] = word(name, len(words), table=table, type=kind, order=order, max_age=5)
            expected[name] = value
        words += [int(each, 16) for each in hexadecimal.split()]
    for table in ("coil", "discrete"):
        for address in range(1, 12):
            name = f"{table}_{address}"
            channels[name] = word(name, address, table=table, type=None, max_age=5)
            expected[name] = words[address] & 1
    channels["nan"] = word("nan", len(words), type="float32")
    with running(rig_of(device(serve(link, [*words, 0x7FC0, 0]), channels, timeout=2))) as run:
        run.shows(**expected)
        run.why("nan", "nan")


@pytest.mark.parametrize("link", ["rtu", "tcp"])
def test_writes_read_back(serve, link):
    coil = {"table": "coil", "register": 0, "type": None}
    number = {"table": "holding", "register": 1, "type": "float32", "order": "CDAB"}
    channels = {"fan": word("fan", **coil), "angle": word("angle", **number)}
    actions = {
        "r_fan": coil | {"value": 1, "safe": False},
        "r_turn": number | {"value": "angle", "safe": 90},
    }
    with running(rig_of(device(serve(link, [0] * 3), channels, actions=actions, timeout=2))) as run:
        run.rig.activate()
        assert run.call("fan") == run.call("turn", angle=-12.5) == ("done", "")
        run.shows(fan=1, angle=-12.5)
        run.rig.halt()
        run.shows(fan=0, angle=90)


SDM120 = {0: 0x4366, 1: 0x199A, 6: 0x3FC0, 12: 0xC3AC, 70: 0x4248, 72: 0x4120}
PROFILES = {
    "xy-md02": ([0, 0xFFFF, 456], {"temperature": -0.1, "humidity": 45.6}),
    "pzem-017": (
        [1234, 150, 0x86A0, 1, 2, 1],
        {"voltage": 12.34, "current": 1.5, "power": 10000, "energy": 65538},
    ),
    "pzem-004t": (
        [2301, 0x86A0, 1, 4, 1, 3, 2, 499, 98],
        {"voltage": 230.1, "current": 100, "power": 6554, "energy": 131075}
        | {"frequency": 49.9, "power_factor": 0.98},
    ),
    "SDM120": (
        [SDM120.get(address, 0) for address in range(74)],
        {"voltage": 230.1, "current": 1.5, "power": -344, "frequency": 50, "energy": 10},
    ),
}


@pytest.mark.parametrize("profile", PROFILES)
def test_a_shipped_profile(serve, profile):
    words, expected = PROFILES[profile]
    channels = {name.title(): {"vital": f"box.{name}"} for name in expected}
    with running(rig_of(device(serve("tcp", words), channels, profile=profile, timeout=2))) as run:
        run.shows(**expected)


def test_the_example_rig_feels_a_flat_battery(serve, tmp_path, cli):
    example = Path(__file__).parents[4] / "hardware/rigs/battery_meter.yaml"
    port = serve("rtu", [1110, 250])["port"]
    (rig := tmp_path / "rig.yaml").write_text(example.read_text().replace("/dev/ttyUSB0", port))
    ran = cli("sense", str(rig), "--seconds", "0.1", "--json")
    sensed = ran.json
    assert ran.status == 0
    assert sensed["vitals"]["battery.voltage"]["value"] == 11.1
    assert sensed["disabled"] == ["cart_haul"]
