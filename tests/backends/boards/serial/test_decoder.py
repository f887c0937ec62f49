"""Lines as boards print them, and as bad links deliver them."""

import itertools
import math
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from maxim.backends.boards.serial.decoder import MAX_LINE, Decoder
from maxim.backends.boards.serial.forms import framed
from maxim.backends.boards.units import Calibration

KEYS = {"temp", "volts"}
BOTH = {"temp": 23.5, "volts": 12.1}


def decoder_of(keys, **settings):
    return Decoder(keys and dict.fromkeys(keys, Calibration()), **settings)


def timed(readings):
    return {key: (samples[-1].value, samples[-1].at) for key, samples in readings.items()}


def decode(stream, keys=KEYS, **settings):
    """The usable values of a stream that begins at the start of a line."""
    decoder = decoder_of(keys, **settings)
    stream = stream if isinstance(stream, bytes) else stream.encode()
    readings = decoder.feed(b"\n" + stream + b"\r\n", 0.0)
    newest = {key: samples[-1] for key, samples in readings.items() if not samples[-1].cause}
    return {key: each.value for key, each in newest.items() if math.isfinite(each.value)}, decoder


FORMS = [
    "temp:23.5,volts:12.1",
    "temp:23.5 volts:12.1",
    "temp:23.5\tvolts:12.1\t",
    "TEMP=23.5, Volts = +1.21e1",
    "temp=23.5;volts=12.1;",
    "temp=23,5;volts=12,10",
    "temp:\t23.5\tvolts:\t12.1",
    ">temp:23.5\r>volts:12.1",
    "12:30:01.250 -> temp=23.5 status=OK volts=12.1",
    "time=12:30:01,temp=23.5,light=5 furlongs,volts=12.1",
    "Humidity: 45.00%  Temp: 23.50°C 74.30°F  Heat index: 23.1°C 73.6°F | Volts: 12.1V",
    "Temp: 23.5 *C Motor temp: 99 *C Volts: 12.1 V",
    b"Temp: 23.5\xb0C, Volts: 12.1",
    '{"Temp": 23.5, "amps": nan, "volts": "12.1", "motor": {"temp": 99}}',
    framed("temp=23.5,amps=0.42,volts=12.10"),
    b"\x00\xff$temp=9" + framed("temp=23.5,volts=12.1").encode(),
    "volts,amps,temp\n12.1,,23.5",
    '"Volts";"Temp"\n12,1;23,5',
    "volts temp\ntemp probe ready\n12.1 23.5",
    "volts\ttemp\n1\t2\ntemp\tvolts\n23.5\t12.1",
    "temp,state,volts\n1,OK,2\n23.5,OK,12.1",
    "temp,volts\nFailed to read, retrying\n23.5, 12.1",
]


@pytest.mark.parametrize("stream", FORMS)
def test_every_form_reads_with_no_setting(stream):
    assert decode(stream)[0] == BOTH


@pytest.mark.parametrize(
    ("stream", "values"),
    [
        ("1 2\n23.5 12.1", {"1": 23.5, "2": 12.1}),
        ("(1, 2)\n(512, 300)", {"1": 512, "2": 300}),
        ("1\n23.5 C", {"1": 23.5}),
        ("Left  Temp: 41 C  State: all good  Amps: 2", {"left temp": 41, "amps": 2}),
        ("Motor Temp: 41 C", {"motor temp": 41}),
        (framed("ENV,23.5,12.1"), {"env.1": 23.5, "env.2": 12.1}),
        ('{"cells": [3.9, 4.1], "on": true}', {"cells.2": 4.1, "on": 1}),
    ],
)
def test_other_keys(stream, values):
    assert decode(stream, set(values))[0] == values


def test_columns_stand_in_for_a_header():
    assert decode("12.1,23.5\n7.5", columns=["Volts", "temp"])[0] == BOTH


@pytest.mark.parametrize(
    ("stream", "cause"),
    [
        ("temp=23,5", "ambiguous"),
        ("temp=23,5,volts=12,1", "ambiguous"),
        ("temp=1,234.5;volts=12", "ambiguous"),
        ("temp=23,5 volts=12,1", "ambiguous"),
        ("temp=2,temp=23.5", "ambiguous"),
        ('{"temp": 1, "TEMP": 2}', "ambiguous"),
        ("23,5\n23,5", "ambiguous"),
        ("23,5 12,1", "ambiguous"),
        ("volts:1temp:23.5", "torn"),
        ('{"temp": 23.5, "volts": 1', "torn"),
        ('{"a":' + "[" * 3000, "torn"),
        ("Error: max temp: 80", "no values"),
        ("Failed to read from DHT sensor!", "no values"),
        (">", "no values"),  # a bare prompt, found by fuzzing
        ("temp,volts\nError,5", "unusual row"),
        ("temp,volts\n12.1,3,4", "wrong number of columns"),
        ("temp,volts\namps,volts\n0.4,12.1", "unusual row"),
        (b"temp=2\x003.5", "not text"),
        (b"temp=2\xff3.5", "not text"),
        ("temp=" + "1" * MAX_LINE, "too long"),
        (r'{"temp": 1, "\ud800": 2}', "not text"),
        ("$temp=23.5*00", "bad checksum"),
        ("$temp=23", "no checksum"),
        ("temp=23.5,volts=1*4F", "no checksum"),
        ("$amps=1*00\ntemp=23.5", "no checksum"),
        (framed("amps=1") + "\ntemp=23.5", "no checksum"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_a_doubtful_line_is_counted_and_never_guessed(stream, cause):
    values, decoder = decode(stream, KEYS if "temp" in repr(stream) else {"1"})
    assert values == {}
    assert decoder.counts()[f"dropped: {cause}"] == 1


@pytest.mark.parametrize(
    "text",
    ["nan", "NAN", "-inf", "ovf", "?", "1_0", "1e999", "0x1F", "12.", "2x3", "٢٣", "1 2", ""],
)
def test_what_is_not_a_number_replaces_the_last_value(text):
    assert decode(f"temp=1,volts=1\ntemp={text},volts=-0.00")[0] == {"volts": 0}


@pytest.mark.parametrize("later", ["temp: 74.3 F", "temp:2"])
def test_a_key_keeps_its_unit(later):
    assert decode(f"temp: 23.5 C\n{later}")[0] == {"temp": 23.5}


def test_a_torn_row_does_not_shift_the_columns():
    assert decode("1.5,2\n23.5,12.1\n12.1\n12.1", {"1"})[0] == {"1": 23.5}


def test_the_first_line_may_be_a_header_but_gives_no_value():
    assert decoder_of(KEYS).feed(b"temp=99\n", 0.0) == {}  # the end of "motor_temp=99"
    assert timed(decoder_of(KEYS).feed(b"amps,temp\n1,2\n", 0.0)) == {"temp": (2, 0.0)}


def test_a_line_is_as_old_as_its_first_byte():
    decoder = decoder_of(KEYS)
    assert decoder.feed(b"\nvolts:1", 1.0) == {}
    assert timed(decoder.feed(b"2.6\ntemp:5\n", 9.0)) == {"volts": (12.6, 1.0), "temp": (5, 9.0)}


@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r\r\n", b"\n\r"])
def test_a_blank_line_is_seen_whatever_ends_lines_and_splits_reads(end):
    stream = end + end.join([b"t=1", b"t=2", b"", b""]) * 3
    for chunks in ([stream], [bytes([byte]) for byte in stream]):
        readings, _ = outcome(chunks, {"t @ after text"})
        assert [each.value for each in readings["t @ after text"]] == [1, 1]


def test_made_up_keys_cannot_crowd_out_a_wanted_one():
    values, decoder = decode("".join(f"k{n}=1\n" for n in range(1000)) + "temp=5")
    assert values == {"temp": 5}
    assert len(decoder.seen) < 300


def test_no_single_corrupt_or_lost_byte_passes_a_checksum():
    good = framed("temp=23.5,volts=12.1").encode()
    for at, byte in itertools.product(range(len(good)), [b"", *(bytes([n]) for n in range(128))]):
        values, _ = decode(good[:at] + byte + good[at + 1 :], checked=True)
        assert values.items() <= BOTH.items()


def outcome(chunks, keys):
    decoder, readings = decoder_of(keys), {}
    for chunk in chunks:
        for key, samples in decoder.feed(chunk, 0.0).items():
            readings.setdefault(key, []).extend(samples)
    for sample in itertools.chain(*readings.values()):
        (sample.unit + sample.cause).encode()
    decoder.why_missing(9600).encode()
    return readings, decoder.counts()


PIECES = [form if isinstance(form, bytes) else form.encode() for form in FORMS]
PIECES += [b"\n", b"\r\n", b"\r", b"1" * MAX_LINE, *(bytes([mark]) for mark in b"$*,;:= ()[]{}")]


@settings(max_examples=200)
@given(
    st.lists(st.sampled_from(PIECES) | st.just(b"\n") | st.binary(max_size=20)).map(b"".join),
    st.sampled_from([None, KEYS | {"1"}]),
    st.integers(),
)
def test_any_bytes_in_any_split_give_the_same_readings_and_never_raise(stream, keys, seed):
    draws = random.Random(seed)
    cuts = sorted(draws.choices(range(len(stream) + 1), k=draws.choice([1, 5, 500])))
    chunks = [stream[a:b] for a, b in itertools.pairwise([0, *cuts, len(stream)])]
    assert outcome(chunks, keys) == outcome([stream], keys)
