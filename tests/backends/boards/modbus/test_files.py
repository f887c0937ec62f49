"""Rig files and profiles. Nothing here opens a port."""

import json

import pytest

from maxim.backends.boards.modbus.blocks import plan_blocks
from maxim.backends.boards.modbus.registers import ReadLocation
from maxim.cli.checking import check_file
from maxim.cli.listing import library_contents
from maxim.errors import MaximError
from tests.backends.boards.modbus.bench import Running, device, rig_of, running, word

PORT = {"port": "/no/such/port"}
FAN = {"table": "coil", "register": 0, "value": 1, "safe": 0}
HOLD = FAN | {"table": "holding", "type": "uint16"}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"register": 40001}, "register: 40001 .* write table: holding, register: 0"),
        ({"register": 30013}, "write table: input, register: 12"),
        ({"register": 400101}, "write table: holding, register: 100"),
        ({"register": 10001, "table": "discrete", "type": None}, "discrete, register: 0"),
        ({"register": 65535, "type": "int32"}, "past the last address"),
        ({"register": None}, '"register" is missing'),
        ({"type": None}, '"type" is missing. It has no default'),
        ({"table": None}, '"table" is missing'),
        ({"table": "coil"}, "single bits. Remove type"),
        ({"order": "LITTLE"}, "ABCD, CDAB, BADC, DCBA"),
        ({"scale_register": 40085}, "write table: holding, scale_register: 84"),
        ({"scale_register": 70000}, "past the last address"),
        ({"scale_register": 1, "type": "int32"}, "part of the value itself"),
        ({"scale_register": 1, "table": "coil", "type": None}, "Remove scale_register"),
        ({"invalid": [True]}, "expected a number"),
    ],
)
def test_a_bad_channel(keys, message):
    with pytest.raises(MaximError, match=rf"devices\[0\].channels.a.*{message}"):
        Running(rig_of(device(PORT, {"a": word("a", 0) | keys})))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"port": None}, 'give "port" for Modbus RTU, or "host"'),
        ({"host": "127.0.0.1", "port": 502}, 'write "tcp_port"'),
        ({"host": "127.0.0.1:502", "port": None}, 'goes under "tcp_port"'),
        ({"tcp_port": 502}, 'goes with "host"'),
        ({"device_id": 0}, "broadcast"),
        ({"interval": 2}, "too old between reads"),
        ({"pause": 100}, r"devices\[0\].pause"),
        ({"connect_delay": -1}, r"devices\[0\].connect_delay"),
        ({"max_block": 126}, r"devices\[0\].max_block"),
        ({"max_block": 1, "channels": {"a": word("a", 0, type="int32")}}, '"a" takes 2 registers'),
        ({"actions": {"r_fan": HOLD | {"function": 15}}}, "function.*6.*16"),
        ({"actions": {"r_fan": FAN | {"function": 16}}}, "written with function 5"),
        ({"actions": {"r_fan": HOLD | {"type": "int32", "function": 6}}}, "int32 takes 2"),
        ({"profile": "pzem017"}, 'Did you mean "pzem-017"'),
        ({"actions": {"r_fan": FAN | {"safe": None}}}, '"safe" is required'),
        ({"actions": {"r_fan": FAN | {"value": 2}}}, "a coil takes 0 or 1"),
        ({"actions": {"r_fan": FAN | {"table": "discrete"}}}, "needs table: coil or"),
        ({"actions": {"r_fan": HOLD | {"safe": -1}}}, "-1 does not fit in uint16"),
        ({"actions": {"r_fan": HOLD | {"value": 0.5}}}, "not a whole number"),
        ({"actions": {"r_turn": HOLD | {"value": "angel"}}}, 'Did you mean "angle"'),
        ({"actions": {"r_fan": FAN, "r_turn": FAN | {"safe": 1}}}, "another safe value"),
        ({"actions": {"r_fun": FAN}}, 'Did you mean "r_fan"'),
    ],
)
def test_a_bad_device(keys, message):
    with pytest.raises(MaximError, match=message):
        Running(rig_of(device(PORT, {"a": word("a", 0)}) | keys))


def test_devices_on_one_port_agree_on_its_settings():
    meter = device(PORT, {"volts": {"vital": "box.b"}}, profile="pzem-017", device_id=2)
    with pytest.raises(MaximError, match="at 9600 8N1, and this one at 9600 8N2"):
        Running(rig_of(device(PORT, {"a": word("a", 0)}), meter))


def test_a_profile_in_another_unit_than_the_vital_is_refused():
    source = rig_of(device(PORT, {"energy": {"vital": "box.a"}}, profile="pzem-017"))
    source["body"]["entity"]["modulators"]["box"]["sensors"]["a"]["unit"] = "kWh"
    with pytest.raises(MaximError, match=r"gives Wh, but box\.a is in kWh"):
        Running(source)


def test_a_users_profile_beside_the_rig(tcp, tmp_path):
    tcp.words[40070] = 7
    (tmp_path / "mine.yaml").write_text(
        "channels:\n"
        "  a: {table: input, register: 0, type: int16, scale: 0.1, offset: -1}\n"
        "  b: {table: input, register: 10, type: int16, scale: 0.1}\n"
        "  c: {table: holding, register: 40070, literal: true, type: int16}\n"
    )
    channels = {name: {"vital": f"box.{name}"} for name in "abc"}
    channels["b"]["scale"] = 2
    rig = tmp_path / "rig.json"
    rig.write_text(json.dumps(rig_of(device(tcp.keys, channels, profile="mine"))))
    with running(rig) as run:
        run.shows(a=10.1, b=444, c=7)


def test_check_and_list_know_profiles(tmp_path):
    names = [profile["name"] for profile in library_contents()["profiles"]]
    assert {"xy-md02", "pzem-004t", "pzem-017", "sdm120"} <= set(names)
    for name in names:
        checked = check_file(name, allow_code=False)
        assert (checked.kind, checked.error) == ("profile", None)
    (newer := tmp_path / "newer.yaml").write_text("channels: {}\nversion: 2\n")
    assert "newer.yaml:2: version" in check_file(str(newer), allow_code=False).error


@pytest.mark.parametrize(
    ("channel", "keys", "warning"),
    [
        ({}, {"pause": 0.2}, "a pause of 0.2 s makes a round of reads take over 0.2 s"),
        ({}, {"pause": 0.1}, None),
        ({"invalid": 0xFFFFFFFF}, {}, "invalid lists 4294967295, which uint16 can never hold"),
        ({"invalid": [-1, 0xFFFF, 100_000], "scale": 10}, {}, None),
    ],
)
def test_check_warns_of_what_cannot_work_as_meant(tmp_path, channel, keys, warning):
    rig = tmp_path / "rig.json"
    rig.write_text(json.dumps(rig_of(device(PORT, {"a": word("a", 0, **channel)}, **keys))))
    checked = check_file(str(rig), allow_code=False)
    ours = [each for each in checked.warnings if "channels.a" in each]
    assert checked.error is None
    assert [warning in each for each in ours] == [True] * bool(warning)


def test_check_refuses_a_profile_whose_value_outgrows_its_max_block(tmp_path):
    profile = tmp_path / "mine.yaml"
    profile.write_text("channels: {e: {table: input, register: 0, type: uint64}}\nmax_block: 2\n")
    assert 'mine.yaml:2: max_block: "e" takes 4' in check_file(str(profile), allow_code=False).error


def reads(addresses, kind="uint16", **options):
    def at(address):
        return ReadLocation(table="input", register=address, type=kind)

    options["mapped"] = map(at, options.get("mapped", ()))
    blocks = plan_blocks({str(address): at(address) for address in addresses}, **options)
    return [(block.request.start, block.request.count) for block in blocks]


def test_blocks():
    assert reads([2, 0, 1, 5]) == [(0, 3), (5, 1)]
    assert reads([0, 3, 7], max_gap=2) == [(0, 4), (7, 1)]
    assert reads([0, 2, 5], mapped=[1, 3]) == [(0, 3), (5, 1)]
    assert reads(range(0, 130, 2), "float32") == [(0, 124), (124, 6)]
    assert reads(range(0, 10, 2), "float32", max_block=5) == [(0, 4), (4, 4), (8, 2)]
