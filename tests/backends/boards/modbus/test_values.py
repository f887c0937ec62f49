"""Sentinels, and values whose power of ten is in another register."""

import itertools

import pytest

from tests.backends.boards.modbus.bench import device, rig_of, running, until, word


def on_the_wire(bits, order):
    """`bits` is hexadecimal, most significant first."""
    words = [bits[at : at + 4] for at in range(0, len(bits), 4)]
    words = words[::-1] if order in ("CDAB", "DCBA") else words
    words = [each[2:] + each[:2] for each in words] if order in ("BADC", "DCBA") else words
    return [int(each, 16) for each in words]


# A type, a sentinel as a manual gives it, its bits, and a neighbour's bits and value.
SENTINELS = [
    ("int16", 0x8000, "8000", "8001", -32767),
    ("int16", 0xFFFF, "FFFF", "FFFE", -2),
    ("int16", -32768, "8000", "7FFF", 32767),
    ("uint16", -1, "FFFF", "0001", 1),
    ("int32", 0x80000000, "80000000", "00008000", 32768),
    ("int32", 0xFFFFFFFF, "FFFFFFFF", "0000FFFF", 65535),
    ("int64", 0x8000000000000000, "8000000000000000", "0000000000008000", 32768),
    ("int64", 0xFFFFFFFFFFFFFFFF, "FFFFFFFFFFFFFFFF", "FFFFFFFFFFFFFFFE", -2),
    ("int64", 0xFFFFFFFFFFFFFFFE, "FFFFFFFFFFFFFFFE", "FFFFFFFFFFFFFFFF", -1),
    ("uint64", 0xFFFFFFFFFFFFFFFF, "FFFFFFFFFFFFFFFF", "0000000000000005", 5),
    ("float16", 0x7BFF, "7BFF", "3C00", 1),
    ("float32", 0x4F000000, "4F000000", "3F800000", 1),
    ("float64", 0x43E0000000000001, "43E0000000000001", "3FF0000000000000", 1),
]


def test_a_sentinel_is_met_by_its_bits_in_every_type_and_order(meter):
    words, channels, expected = [], {}, {}
    layouts = itertools.product(enumerate(SENTINELS), ("ABCD", "CDAB", "BADC", "DCBA"))
    for (number, (kind, sentinel, bits, other_bits, value)), order in layouts:
        for name, sent in ((f"bad{number}{order}", bits), (f"good{number}{order}", other_bits)):
            keys = {"type": kind, "order": order, "invalid": [sentinel], "max_age": 9}
            channels[name] = word(name, len(words), **keys)
            words += on_the_wire(sent, order)
        expected[name] = value
    with running(rig_of(device(meter("tcp", enumerate(words)).keys, channels, timeout=2))) as run:
        run.shows(**expected)
        for name in channels.keys() - expected:
            run.why(name, "listed as invalid")
        assert "-32768 (0x8000)" in run.why("bad0DCBA", "listed")


def scaled(register, exponent_at, **keys):
    keys = {"type": "int16", "scale_register": exponent_at, "max_age": 5} | keys
    return {"p": word("p", register, **keys)}


@pytest.mark.parametrize(
    ("value", "exponent", "keys", "result"),
    [
        (1234, 0xFFFE, {}, 12.34),
        (0xFFFD, 3, {"scale": 0.001, "offset": 1}, -2),
        (0xD204, 0xFEFF, {"order": "BADC"}, 12.34),
        (5, 0x8000, {}, 'scale_register holds 0x8000, which means "not implemented"'),
        (5, 11, {}, "holds 11, which is no power of ten"),
        (0x8000, 0xFFFE, {}, 'sent 0x8000, which means "not implemented"'),
        (0xFFFF, 0xFFFE, {"type": "uint16"}, 'sent 0xFFFF, which means "not implemented"'),
        (9999, 0xFFFF, {"invalid": 9999}, "listed as invalid"),
    ],
)
def test_a_scale_register(meter, value, exponent, keys, result):
    inverter = meter("tcp", {4: value, 5: exponent})
    with running(rig_of(device(inverter.keys, scaled(4, 5, **keys)))) as run:
        if isinstance(result, str):
            run.why("p", result)
            assert not run.seen
        else:
            run.shows(p=result)


def rescaling(inverter, value_at, exponent_at, every):
    """750 W, written in another way after every so many requests."""
    forms = itertools.cycle(
        [each for each in [(7500, 0xFFFF), (750, 0), (75, 1)] for _ in range(every)]
    )

    def rescale():
        inverter.words[value_at], inverter.words[exponent_at] = next(forms)

    inverter.before_reply = rescale


@pytest.mark.parametrize(("value_at", "exponent_at"), [(3, 9), (9, 3)])
def test_a_value_and_its_exponent_come_in_one_read(meter, value_at, exponent_at):
    inverter = meter("rtu", dict.fromkeys(range(12), 0))
    rescaling(inverter, value_at, exponent_at, every=1)
    with running(rig_of(device(inverter.keys, scaled(value_at, exponent_at), timeout=2))) as run:
        run.rounds(12)
    assert run.seen == {("p", 750)}
    assert set(inverter.requests) == {(1, 4, 3, 7)}


@pytest.mark.parametrize(
    ("exponent_at", "keys", "terse"),
    [(9, {}, False), (9, {}, True), (300, {}, False), (4, {"max_block": 1}, False)],
)
def test_an_exponent_that_cannot_come_along_is_read_before_and_after(
    meter, exponent_at, keys, terse
):
    inverter = meter("rtu", {3: 0, exponent_at: 0}, terse=terse)
    rescaling(inverter, 3, exponent_at, every=9)
    with running(rig_of(device(inverter.keys, scaled(3, exponent_at), **keys))) as run:
        for _ in range(10):
            run.rounds(4)
    assert run.seen == {("p", 750)}
    assert {count for *_, count in inverter.requests[-12:]} == {1}


def test_an_exponent_that_changes_and_changes_back_gives_no_value(meter):
    inverter = meter("tcp", {3: 0, 300: 0})
    forms = itertools.cycle([{3: 7500, 300: 0xFFFF}, {3: 750, 300: 0}])
    inverter.before_reply = lambda: inverter.words.update(next(forms))
    with running(rig_of(device(inverter.keys, scaled(3, 300), timeout=2))) as run:
        run.rounds(12)
        run.why("p", "scale_register changed while it was read")
    assert not run.seen


def test_a_median_outvotes_one_sentinel_and_counts_it(meter):
    probe = meter("tcp", {0: 215})
    channel = word("a", 0, type="int16", invalid=0x8000, median=3, max_age=5)
    with running(rig_of(device(probe.keys, {"a": channel}, timeout=2))) as run:
        run.rounds(3)
        probe.faults.append(lambda frame: frame[:-2] + b"\x80\x00")
        until(lambda: run.count("spikes removed: box.a") == 1)
        assert run.values == {"a": 215}
