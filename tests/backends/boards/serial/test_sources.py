"""Several sensors that print one key, and one sensor whose line varies."""

import random

import pytest

from maxim.backends.boards.serial.decoder import Decoder
from maxim.backends.boards.serial.forms import framed
from maxim.backends.boards.units import Calibration
from tests.backends.boards.serial.streams import follow, numbers

# By the name that picks the sensor that reads 64: the lines of one round. The other reads 18.
NAMED = {
    "y @ tilt": ["Tilt X: 1.5, Y: 64, Z: 2.5", "Rate X: 0.5, Y: 18, Z: 3.5"],
    "y @ force": ["Force: X: 1.5, Y: 64", "Moment X: 0.5, Y: 18"],
    "y @ left": ["Left X=1.5 Y=64 Right X=0.5 Y=18"],
    "y @ gyroscope": ["Gyroscope:", " Y = 64", "Compass:", " Y = 18"],
    "t @ #2": ["T: 18 C  T: 64 C"],
    "t @ id=7": ["id=6 t=18 id=7 t=64"],
    "t @ addr=3b0c": ["Addr: 3B0C T: 64", "Addr: 3B7E T: 18"],
    "t @ sensor=coil": ['{"t": 64, "sensor": "coil"}', '{"t": 18, "sensor": "case"}'],
    "t @ ch=2": ["ch=1,t=18", "ch=2,t=64"],
    "t @ coil": ["I (5) coil: t=64", "I (6) case: t=18"],
    "t @ kiln 2": ["Kiln 1: t=18", "Kiln 2: t=64"],
    "t @ device index=1": ["Device index: 0", "T: 18", "Device index: 1", "T: 64"],
    "t @ bay 1": ["--- Bay 1 ---", "T: 64", "--- Bay 2 ---", "T: 18"],
    "t @ id=9": [f"id={n} t={64 if n == 9 else 18}" for n in range(1, 11)],
    "t @ node=2 @ probe=1": [
        f"node={node} probe={probe} t={64 if node + probe == 3 else 18}"
        for node in (1, 2)
        for probe in (0, 1)
    ],
    "t @ node=417": ["node=417 t=64", "node=902 t=18"],
    "t @ id=4": ['{"t": 64, "id": 4, "unit": "C"}', '{"t": 18, "id": 5, "unit": "C"}'],
    "t @ app tmp108@48": ["<inf> app: tmp108@48: t: 64", "<inf> app: tmp108@49: t: 18"],
    "t @ id 002": ["[ID:001] Pos:512 T:18", "[ID:002] Pos:300 T:64"],
    "t @ kiln 3": ["[52113][kiln:3] t=64", "[52114][kiln:4] t=18"],
    "t @ 10.0.0.7": ["[10.0.0.7] t=64", "[10.0.0.8] t=18"],
    "t @ gpio=4": ["t=64 gpio=4", "t=18 gpio=5"],
    "wixdr.2 @ coil": [framed("WIXDR,C,64,C,COIL"), framed("WIXDR,C,18,C,CABIN")],
}
# Here only the values show it, so the first round may be read.
HINTED = {
    "amps @ left": ["Left temp: 30.5, amps: 64", "Right temp: 31.5, amps: 18"],
    "t @ with rpm": ["t=64 rpm=900", "t=18 rh=40"],
    "t @ after rh": ["T: 64", "RPM: 900", "T: 18", "RH: 40.5"],
    "t @ line 2 after text": ["T: 18", "T: 64", "........"],
    "t @ coil": ["T: 64 C (coil)", "T: 18 C (case)"],
    "t @ reading the coil": ["Reading the coil", "T: 64", "Reading the case", "T: 18"],
    "t @ k=3": ["k=3 t=64", "k=4 t=18"],
    "2 @ 1=1": ["1,64.0", "2,18.0"],
    "t @ after text": ["T: 64", "T: 18", ""],
    "t @ from=4107": ["from=4107 t=64", "from=5200 t=18"],
    "t @ bulb=dry": ["bulb=dry t=64", "bulb=wet t=18"],
    "t @ hot": ["Hot end: t=64", "Cold end: t=18"],
    "t @ kiln 410": ["Kiln 410: t=64", "Kiln 411: t=18"],
    "t @ kiln 412": ["== Kiln 412 ==", "T: 64", "== Kiln 413 ==", "T: 18"],
    "t @ line 40": ["[main.c:40] t=64", "[main.c:52] t=18"],
    "t @ c": ["[C] t=64", "[D] t=18"],
    "t @ 7": ["[ 7] t=64", "[12] t=18"],
    "t @ no title": ["t=64", "Spare, t=18"],
}


def every_start(lines):
    """From boot, and joined at each line, whole or torn."""
    rounds = lines * min(30 // len(lines), 7)
    yield "booted", rounds
    for at, first in enumerate(lines):
        rest = lines[at + 1 :] + rounds
        yield first, rest
        yield first[2:], rest


@pytest.mark.parametrize("name", NAMED)
def test_a_key_that_named_sensors_share_is_never_read(name):
    key = name.split(" @ ")[0]
    for first, lines in every_start(NAMED[name]):
        states = follow(lines, key, first=first)
        assert numbers(states) == set(), first
        assert states[-1].startswith(f'more than one sensor prints "{key}"')


@pytest.mark.parametrize("name", HINTED)
def test_a_key_whose_values_take_turns_with_the_lines_is_unknown_from_the_third_round(name):
    for first, lines in every_start(HINTED[name]):
        states = follow(lines, name.split(" @ ")[0], first=first)
        assert numbers(states[2 * len(HINTED[name]) + 1 :]) == set(), first
        assert f'"{name}"' in states[-1]


@pytest.mark.parametrize(("name", "lines"), [*NAMED.items(), *HINTED.items()])
def test_a_pick_reads_its_own_sensor_alone(name, lines):
    for first, stream in every_start(lines):
        states = follow(stream, name, first=first)
        assert (numbers(states), states[-1]) == ({64}, 64), first


def test_a_pick_that_no_line_has_says_which_there_are():
    decoder = Decoder({"t @ ch=3": Calibration()})
    assert decoder.feed(b"\nch=1,t=18\nch=2,t=64\n", 0.0) == {}
    assert decoder.why_missing(9600, "t @ ch=3").endswith('others have "ch=1", "ch=2"')


def test_a_heading_is_not_carried_past_a_lost_line():
    decoder = Decoder({"t @ probe=0": Calibration()})
    assert decoder.feed(b"\nProbe: 0\nno answer\nPro\xffe: 1\nT: 18\n", 0.0) == {}
    assert len(decoder.feed(b"Probe: 0\nT: 64\nT: 18\n", 0.0)["t @ probe=0"]) == 1


@pytest.mark.parametrize("lost", ["T: 6\x004", "T: 6T: 64", "T: 64,5"])
def test_a_line_does_not_take_the_place_of_a_lost_one(lost):
    lines = ["----", "T: 64", "T: 18"] * 3 + ["----", lost, "T: 18"]
    assert numbers(follow(lines, "t @ after text")) == {64}


def test_doubt_outlasts_the_sensor_that_falls_silent():
    assert numbers(follow(NAMED["t @ coil"] * 4 + ["I (7) case: t=18"] * 200, "t")) == set()


def test_a_second_sensor_that_joins_later_is_never_read():
    for first, second in [("id=1 t=64", "id=2 t=18"), ("coil: t=64", "case: t=18")]:
        states = follow([first] * 100 + [second, first, first] * 6, "t")
        assert numbers(states) == {64}
        assert "more than one sensor" in states[-1]
    assert numbers(follow(["id=1 t=64"] * 9 + ["id=2 t=18"] * 9, "t")) == {64}


def test_nodes_that_report_in_any_order_are_told_apart():
    nodes = ["node=1 t=64", "node=2 t=18"]
    lines = nodes * 2 + random.Random(0).choices(nodes, k=60)
    assert numbers(follow(lines, "t")) == set()


@pytest.mark.parametrize("form", ["sensor={} t={:.2f}", "Sensor {}\nt={:.2f}", "k={} t={:.2f}"])
def test_sensors_that_long_agreed_are_told_apart_as_soon_as_one_warms_up(form):
    draws = random.Random(0)
    rounds = [(18, 18)] * 60 + [(64, 18)] * 9
    lines = [form.format(at, t + draws.random()) for each in rounds for at, t in enumerate(each)]
    states = follow(lines, "t")[120:]
    assert min(numbers(states)) > 60
    assert "more than one sensor" in states[-1]


def test_a_value_that_every_sensors_line_repeats_is_read():
    assert follow(["id=1 t=64 bus=12.1", "id=2 t=18 bus=12.1"] * 9, "bus")[-9:] == [12.1] * 9


@pytest.mark.parametrize("message", ["Limit set, t=90", "I (5) cfg: t=90", "t 90", "t: 90 C max"])
def test_an_occasional_message_does_not_replace_the_value(message):
    states = follow((["t=64"] * 80 + [message]) * 3, "t")
    assert set(states) == {64}


ONE_SENSOR = {
    "plain": lambda n, t: [f"t={t}"],
    "counter": lambda n, t: [f"seq={n % 2} t={t}"],
    "counter line": lambda n, t: [f"Sample {n % 2}:", f"t={t}"],
    "message id": lambda n, t: [f'{{"id": {n % 100}, "t": {t}}}'],
    "time stamp": lambda n, t: [f"[{n * 0.25:8.3f}] t={t}"],
    "status": lambda n, t: [f"t={t} state={'baking' if t > 50 else 'resting'}"],
    "status word": lambda n, t: [f"t={t}, {'HOT' if t > 50 else 'OK'}"],
    "status title": lambda n, t: [f"{'Warning' if t > 50 else 'Info'}: t={t}"],
    "status line": lambda n, t: ["Too hot!"] * (t > 50) + [f"t={t}"],
    "alarm": lambda n, t: [f"t={t}" + " alarm=1" * (t > 50)],
    "level": lambda n, t: [f"{'W' if t > 50 else 'I'} ({n}) oven: t={t}"],
    "source line": lambda n, t: [f"[{'EI'[t < 50]}][oven.cpp:{t}] t={t}"],
    "date": lambda n, t: [f"{1 + n // 9:02}/03/2031 10:02:11 t={t}"],
    "logged twice": lambda n, t: [f"I ({n}) oven: t={t}", f"I ({n}) mqtt: t={t}"],
}


@pytest.mark.parametrize("form", ONE_SENSOR)
def test_one_sensor_is_read_though_its_value_jumps_with_its_line(form):
    decoder = Decoder({"t": Calibration()})
    decoder.feed(b"booted\n", 0.0)
    for n in range(130):
        value = (20, 80)[n % 2]
        samples = decoder.feed("\n".join([*ONE_SENSOR[form](n, value), ""]).encode(), 0.0)
        if n > (12 if form == "message id" else 1):
            assert samples["t"][-1][:4] == (value, 0.0, "", "")


@pytest.mark.parametrize(
    "form",
    [
        lambda n, t: [f"beat={n % 2} t={t}"],
        lambda n, t: [f"t={t} pump={'dosing' if t > 2.5 else 'priming'}"],
        lambda n, t: [f"t={t}" + " volts=12.1" * (n % 3 == 0)],
        lambda n, t: [f"t={t}"] + ["volts=12.1"] * (n % 3 == 0),
        lambda n, t: [f"{'Soak' if n // 40 % 2 else 'Preheat'}, t={t}"],
    ],
)
def test_a_noisy_sensor_is_not_taken_for_two(form):
    draws = random.Random(0)
    lines = [line for n in range(400) for line in form(n, round(draws.uniform(0, 5), 2))]
    states = follow(lines, "t")[12:]
    assert not any(isinstance(state, str) for state in states)
    assert len(set(states)) > 200


def test_an_unknown_status_word_raises_no_doubt_if_it_lasts_or_keeps_no_rhythm():
    draws = random.Random(0)
    lasting = ([20] * 5 + [80] * 5) * 12
    flapping = [20, 20] + [draws.choice([20, 80]) for _ in range(300)]
    for values in (lasting, flapping):
        states = follow([f"t={t} sea={'rough' if t > 50 else 'calm'}" for t in values], "t")
        assert states[-100:] == values[-100:]


@pytest.mark.parametrize(
    "form",
    [
        "t={0},v={1}",
        "v={0} t={0}",
        "\x1b[0;32mI ({2}) oven: T: {0:>7} C, V: {1}\x1b[0m",
        '{{"at": {2}, "t": {0}, "v": {1}}}',
        ">t:{2}:{0}\n>v:{2}:{1}",
        "t1={1}\nt={0}\nt2={1}\n---",
        "{1},{0}",
    ],
)
def test_the_fast_path_is_taken_and_reads_what_the_grammar_reads(form, monkeypatch):
    draws = random.Random(1)
    strays = ["t=nan", "id=4 t=1", "t=3 F", "Probe 1:", "Spare, t=9", "7.5", "t=1,t=2", "hello"]
    lines = []
    for n in range(300):
        lines.append(form.format(draws.randint(-900, 900) / 8, draws.randint(1, 99) / 8, n * 7))
        lines += [draws.choice(strays)] * (n > 150 and draws.random() < 0.1)
    stream = "\n".join(["", *lines, ""]).encode()
    fast, slow = (Decoder(dict.fromkeys(["t", "v", "2"], Calibration())) for _ in range(2))
    parsed, read_in_full = [], fast._read_in_full
    monkeypatch.setattr(slow, "_read_by_template", lambda *_: False)
    monkeypatch.setattr(fast, "_read_in_full", lambda *a: parsed.append(a) or read_in_full(*a))
    assert (fast.feed(stream, 0.0), fast.counts()) == (slow.feed(stream, 0.0), slow.counts())
    assert len(parsed) < fast.read * 0.75
