"""The forms that ordinary programs print, and the units in them."""

import pytest

from maxim.backends.boards.serial.decoder import Decoder
from maxim.backends.boards.units import Calibration
from tests.backends.boards.serial.streams import follow, numbers

GREEN, RESET = "\x1b[0;32m", "\x1b[0m"
FORMS = {
    # Log prefixes and colours
    "I (88213) pump: flow=3.25 head=7": {"flow": 3.25, "head": 7},
    f"{GREEN}W (10:02:11.040) pump: flow: 3.25{RESET}": {"flow": 3.25},
    "I (301) flow: 3.25": {"flow": 3.25},
    "I (301) pump: Flow rate 3.25 L/min": {"flow rate": 3.25},
    'I (301) pump: {"flow": 3.25}': {"flow": 3.25},
    "[  9051][I][pump.cpp:77] poll(): flow=3.25": {"flow": 3.25},
    "[00:04:10.512,207] <wrn> pump: flow: 3.25; head: 7": {"flow": 3.25, "head": 7},
    f"uart:~$ \x1b[8D\x1b[J[00:04:10.512,207] {RESET}<inf> pump: flow: 3.25": {"flow": 3.25},
    "[D][sensor:125]: 'Tank 2': Sending state 3.25000 bar with 2 decimals of accuracy": {
        "tank 2": 3.25
    },
    "[D][sensor:125]: 'ph': Sending state 6.50000  with 1 decimals of accuracy": {"ph": 6.5},
    "[S][sensor]: 'Tank' >> 3.25 bar": {"tank": 3.25},
    "WARNING:pump:flow=3.25": {"flow": 3.25},
    "2031-03-04 10:02:11,040 - pump - INFO - flow=3.25": {"flow": 3.25},
    "81.204: INFO - flow=3.25": {"flow": 3.25},
    "88213 flow=3.25": {"flow": 3.25},
    "04/03/2031 10:02:11 flow=3.25": {"flow": 3.25},
    "(88213) flow=3.25": {"flow": 3.25},
    "+88213ms flow=3.25": {"flow": 3.25},
    "\x1b]0;pump\x07flow=3.25": {"flow": 3.25},
    "<3.25,7.5,2>": {"1": 3.25, "2": 7.5, "3": 2},
    "10:02:11.040 -> 3.25,7.5": {"1": 3.25, "2": 7.5},
    "[0:04:10.512]: 38.5 Cel ; 41.5 %RH": {"1": 38.5, "2": 41.5},
    "\x1b[38;5;208mflow: 3.25\x1b(B\x1b[m": {"flow": 3.25},
    "\x1b[2J\x1b[1;1Hflow: 3.25\x1b[2;1Hhead: 7": {"flow": 3.25, "head": 7},
    "('38.5C', '998.2hPa')": {"1": 38.5, "2": 998.2},
    # Teleplot
    ">flow:1700000000123:3.25": {"flow": 3.25},
    ">flow,pumps:10:1.5;20:3.25§L/min|np": {"flow": 3.25},
    ">tip:0.5:-1.5|xy": {"tip.x": 0.5, "tip.y": -1.5},
    # Names and values with no mark between them
    "PPV\t130": {"ppv": 130},
    "flow,3.25,head,7": {"flow": 3.25, "head": 7},
    "Flow 3.25 L/min Head 7 m": {"flow": 3.25, "head": 7},
    "\t\tCore 38.5 deg C": {"core": 38.5},
    "Tank 2 is 3.25 bar": {"tank 2": 3.25},
    "{'flow': 3.25, 'on': True}": {"flow": 3.25, "on": 1},
    # A label, then columns
    "quat:\t0.5\t-0.25\t12": {"quat.1": 0.5, "quat.2": -0.25, "quat.3": 12},
    "Field: (4, -5, 6) uT  Tilt: 7.5, 8.5": {"field.2": -5, "tilt.2": 8.5},
    "acc: 1, 2, 3 gyr: 4, 5, 6": {"acc.3": 3, "gyr.1": 4},
    "rpy\t1.5\t2.5\t3.5": {"rpy.3": 3.5},
    # Addresses and words among the values
    "Addr: 3B0C44D1 Core C: 38.5": {"core c": 38.5},
    "ROM = 10 C F2 7 0 8 0 5E Core: 38.5": {"core": 38.5},
    "peer=A4:12:34:56:9C:01 rssi=-61": {"rssi": -61},
    "State: priming Flow: 3.25 L/min (stable) Head: 7 m - Load: 2": {"flow": 3.25, "head": 7},
    "Flow: 3.25 OK": {"flow": 3.25},
    "Pull: 8.5 lbf gain: 128": {"pull": 8.5, "gain": 128},
    # Keys that hold more of the line
    "[pump] flow=3.25": {"flow": 3.25, "[pump] flow": 3.25},
    "pull: 8.5 oz gain: 128": {"oz gain": 128},
    "'flow': 3.25": {"'flow'": 3.25},
    "(100) flow=3.25": {"(100) flow": 3.25},
    "500ms mean: 3.25": {"500ms mean": 3.25},
    "ERROR COUNT: 3": {"error count": 3},
    "core=38.5, 5 V rail=4.9": {"core": 38.5, "5 v rail": 4.9},
    "core: 38.5 min core: 12 clients joined: 3": {"core": 38.5, "min core": 12},
    "flow\t3.25": {"2": 3.25},
    "10:02:11 3.25 7.5": {"2": 3.25},
}


@pytest.mark.parametrize("line", FORMS)
def test_a_form_reads(line):
    for name, value in FORMS[line].items():
        states = follow([line] * 12, name)
        assert (numbers(states), states[2]) == ({value}, value)


def test_a_block_of_names_and_tabs_with_text_among_the_numbers():
    block = ["PID\t0x300", "VPV\t33580", "LOAD\tON", "T\t31", "ERR\t0", "Checksum\t:"]
    assert numbers(follow(block * 3, "vpv")) == {33580}
    assert follow([*block * 3, "T\t---"], "t")[-2:] == [31, "the board sent '---'"]


def test_a_list_that_lost_a_column_is_not_read():
    assert numbers(follow(["acc: 1.5 2.5 3.5"] * 3 + ["acc: 1.5 3.5"], "acc.2")) == {2.5}


@pytest.mark.parametrize(
    "line",
    [
        "core=38,5 head=7",
        "core: 38,5 C",
        "core: 38.5, 40.5",
        "core: 0 C (sensor fault)",
        "core: 0 (no probe)",
        "core: 0 C not connected",
        "core: 38 -> 40",
        "core: 38\x1b[1;20H40",
        "core: 38 max",
        "core: 5 ft 11 in",
        ">core:1:2:3",
    ],
)
def test_what_is_not_one_value_is_not_read(line):
    assert numbers(follow([line] * 4, "core")) == set()


@pytest.mark.parametrize(
    ("printed", "unit", "value"),
    [
        ("38.5 degrees Centigrade", "degC", 38.5),
        ("38.5 ℃.", "degC", 38.5),
        ("38.5 degrees", "degC", 38.5),
        ("101.3 F | 38.5 C", "degC", 38.5),
        ("38.5 Celsius, 101.3 Fahrenheit", "degF", 101.3),
        ("38.5°C (101.3°F) rh: 3", "degC", 38.5),
        ("8.5 pounds", "lb", 8.5),
        ("8.5 kilometers per hour", "km/h", 8.5),
        ("8.5 revolutions per minute", "rpm", 8.5),
        ("8.5 r/min", "rpm", 8.5),
        ("8.5 meters per second squared", "m/s^2", 8.5),
        ("8.5 pounds per square inch", "psi", 8.5),
        ("8.5 micrograms per cubic meter", "ug/m3", 8.5),
        ("8.5 cubic meters per hour", "m3/h", 8.5),
        ("8.5 kilowatt hours", "kWh", 8.5),
        ("8.5 percent RH", "%", 8.5),
        ("8.5 furlongs", "furlong", 8.5),
        ("8.5 percent full: 1", "degC", 8.5),
        ("8.5 in flow: 1", "V", 8.5),
        ("101.3 degrees Fahrenheit", "degC", None),
        ("101.3 degrees F rh: 3", "degC", None),
        ("101.3\tF", "degC", None),
        ("101.3, unit: F", "degC", None),
        ("38.5, unit: C", "degC", 38.5),
        ("38.5'C rh: 3", "degC", 38.5),
        ("38.5 Â°C", "degC", 38.5),
        ("38.5 degrees (C)", "degC", 38.5),
        ("38.5 of max: 3", "degC", 38.5),
        ("101.3 'F rh: 3", "degC", None),
        ("101.3 oF rh: 3", "degC", None),
        ("101.3  F  rh: 3", "degC", None),
        ("101.3 degrees (F)", "degC", None),
        ("101.3 (in F)", "degC", None),
        ("38500 m°C rh: 3", "degC", None),
        ("51 counts", "degC", None),
        ("51 counts", "ticks", 51),
        ("8.5 st gain: 128", "kg", None),
        ("8.5 dram gain_factor: 128", "g", None),
        ("8.5 ounces", "g", None),
        ("8.5 oz gain: 128", "g", None),
        ("8.5 in gain: 128", "cm", None),
        ("8.5 gallons gain: 128", "kg", None),
        ("8.5 furlongs", "m", None),
        ("8.5 furlongs gain: 128", "m", None),
        ("8.5 slug  gain: 128", "kg", None),
        ("8.5 slug Gain: 128", "kg", None),
        ("8.5 cd/m2 gain: 128", "lux", None),
        ("8.5 m per second", "m", None),
        ("8.5 kg cm", "kg", None),
        ("8.5 meters per second squared", "m/s", None),
        ("8.5 pounds per square inch gain: 128", "lb", None),
        ("8.5 CFM Total: 3", "L/min", None),
        ("8.5 mmH2O gain: 128", "Pa", None),
        ("8.5 kVA pf: 1", "W", None),
        ("8.5 daN gain: 128", "kg", None),
        ("560 Rankine Gain: 128", "degC", None),
    ],
)
def test_a_unit_must_be_the_vitals(printed, unit, value):
    states = follow([f"Value: {printed}"] * 4, "value", Calibration(unit))
    if value is None:
        assert numbers(states) == set()
        assert states[-1].startswith("the board sent")
    else:
        assert (numbers(states), states[-1]) == ({value}, value)


@pytest.mark.parametrize(
    ("line", "key", "is_read"),
    [
        ("oil=90 firkins gain=128", "oil", False),
        ('{"unit": "F", "oil": 90}', "oil", False),
        ('{"oil": 90, "rh": 3, "scale": "F"}', "oil", False),
        ('{"a": {"temperature": 90}, "TempUnit": "F"}', "a.temperature", False),
        ('{"oil": 90, "unit_of_measurement": "°F"}', "oil", False),
        ('{"oil": 90, "air": 70, "air_unit": "F"}', "oil", True),
        ('{"oil": 90, "air": {"t": 70, "unit": "F"}}', "oil", True),
        ("air=70 unit=F oil=90 unit=C", "oil", True),
    ],
)
def test_a_unit_elsewhere_in_the_line_goes_to_its_own_value(line, key, is_read):
    assert numbers(follow([line] * 4, key, Calibration("degC"))) == ({90} if is_read else set())


def test_lines_of_mere_words_are_not_blamed_on_a_missing_line_end():
    decoder = Decoder(None)
    decoder.feed(b"\nT38.5 H41.5\n" * 3, 0.0)
    assert decoder.why_missing(9600).startswith("its lines hold no values")


def test_an_unknown_unit_can_be_vouched_for():
    assert '"run @ furlongs"' in follow(["Run: 8.5 furlongs"], "run")[-1]
    assert follow(["Run: 8.5 furlongs"], "run @ furlongs") == [8.5]


def test_the_last_axis_gives_its_unit_to_the_others():
    assert "sent mg, but" in follow(["X: 10, Y: 20, Z: 990 mg"], "y", Calibration("m/s^2"))[-1]


SCALES = ["Die = 20.0*C\tCoil = 60.0*C", "Die = 68.0*F\tCoil = 140.0*F"]


@pytest.mark.parametrize("lines", [SCALES, SCALES[::-1]])
@pytest.mark.parametrize("joined", [False, True])
@pytest.mark.parametrize(
    ("calibration", "raw"),
    [
        (Calibration("degC"), 60),
        (Calibration("degF"), 140),
        (Calibration("degC", 1, 1.5, True), 60),
        (Calibration("degC", 1.03, 0, True), 60),
        (Calibration("degC", 0.5556, -17.78, True), 140),
        (Calibration("K", 1, 273.15, True), 60),
    ],
)
def test_of_two_scales_the_one_that_suits_the_channel_is_read(lines, joined, calibration, raw):
    states = follow(lines * 6, "coil", calibration, lines[1] if joined else "booted")
    assert (numbers(states), set(states[3:])) == ({raw}, {raw})


def test_two_scales_are_in_doubt_for_a_vital_with_no_unit():
    assert '"coil @ degc", "coil @ degf"' in follow(SCALES * 9, "coil")[-1].casefold()


@pytest.mark.parametrize(
    ("line", "calibration", "is_read"),
    [
        ("v: 140 F", Calibration("degC", 1, -0.5, True), False),
        ("v: 140 mV", Calibration("V", 1.02, 0, True), False),
        ("v: 140 F", Calibration("degC", 1, 0, True), True),
        ("v: 140 K", Calibration("degC", 1, -273.15, True), True),
        ("v: 140 mV", Calibration("V", 0.1, 0, True), True),
        ("v: 140 mV", Calibration("degC", 0.1, -50, True), True),
    ],
)
def test_a_trim_does_not_pass_for_a_conversion(line, calibration, is_read):
    assert (follow([line] * 3, "v", calibration)[-1] == 140) == is_read
