"""Two registers whose replies look alike, on a link that misbehaves. Neither gets the other's."""

import os
import random
import threading
import time
from contextlib import contextmanager

import pytest

from maxim.errors import DeviceError
from tests.backends.boards.modbus.bench import (
    TIMEOUT,
    device,
    rig_of,
    running,
    until,
    with_crc,
    word,
)

PAIR = {"a": word("a", 0), "b": word("b", 10)}


@contextmanager
def watching(slave):
    with running(rig_of(device(slave.keys, PAIR))) as run:
        run.shows(a=111, b=222)
        yield run
        until(lambda: run.read() and not slave.faults)
        run.rounds()
        run.shows(a=111, b=222)
    assert run.seen == {("a", 111), ("b", 222)}


def late(timeouts):
    return lambda frame: time.sleep(timeouts * TIMEOUT) or frame


def silent(frame):
    return b""


@pytest.mark.parametrize("timeouts", [1.5, 2.5, 4.5])
def test_a_late_reply_is_not_taken_for_the_next(slave, timeouts):
    with watching(slave) as run:
        # Those that follow are slow too, so that they do not arrive in one burst with it.
        slave.faults += [late(timeouts), late(0.3), late(0.3)]
        until(lambda: run.count("dropped: no reply"))


def test_a_reply_that_is_overtaken_is_not_taken_for_another(rtu):
    held = []

    def hold_one_and_send_it_before_the_other(frame):
        if frame[2:5] == b"\x02\x00\x6f" and not held:
            held.append(frame)
            return b""
        if frame[2:5] == b"\x02\x00\xde" and held:
            rtu.always = None
            return held[0] + frame
        return frame

    with watching(rtu) as run:
        rtu.always = hold_one_and_send_it_before_the_other
        until(lambda: run.read() and not rtu.always)


RTU_FAULTS = {
    "bad CRC": lambda f: f[:3] + b"\x7f" + f[4:],
    "wrong function code": lambda f: with_crc(b"\x01\x03\x02\x09\x09"),
    "wrong length": lambda f: with_crc(b"\x01\x04\x04\x09\x09\x09\x09"),
    "wrong device id": lambda f: with_crc(b"\x02\x04\x02\x09\x09"),
    "unreadable reply": lambda f: f[:4],
}
TCP_FAULTS = {
    "wrong function code": lambda f: f[:7] + b"\x03\x02\x09\x09",
    "wrong length": lambda f: f[:5] + b"\x07\x01\x04\x04\x09\x09\x09\x09",
    "wrong device id": lambda f: f[:6] + b"\x02\x04\x02\x09\x09",
    "wrong transaction": lambda f: b"\xff\xff" + f[2:-1] + b"\x09",
    "not Modbus TCP": lambda f: b"HTTP/1.1 400 Bad Request",
    "no reply": lambda f: f[:-1],
}


@pytest.mark.parametrize(
    ("link", "what"), [*(("rtu", w) for w in RTU_FAULTS), *(("tcp", w) for w in TCP_FAULTS)]
)
def test_a_bad_reply_is_dropped_and_counted(request, link, what):
    slave = request.getfixturevalue(link)
    with watching(slave) as run:
        slave.faults.append((RTU_FAULTS if link == "rtu" else TCP_FAULTS)[what])
        until(lambda: run.count(f"dropped: {what}"))


@pytest.mark.parametrize("stray", [b"\x00", b"\xff", b"\x01\x04", b"\xff\x03\xfa" * 4 + bytes(300)])
def test_stray_bytes_around_every_reply_cost_nothing(rtu, stray):
    rtu.always = lambda frame: stray + frame + b"\x00"
    with watching(rtu) as run:
        assert run.count("stray bytes") >= len(stray)


def test_a_reply_may_come_a_byte_at_a_time_after_an_echo(rtu):
    def trickle(frame):
        for byte in frame:
            rtu.send(bytes([byte]))
            time.sleep(0.001)
        return b""

    rtu.always, rtu.echo = trickle, True
    with watching(rtu):
        pass


def test_random_faults_never_give_a_wrong_value(rtu):
    chance = random.Random(6)
    kinds = [*RTU_FAULTS.values(), silent, late(1.5), late(2.5), lambda f: chance.randbytes(300)]
    with watching(rtu):
        for fault in chance.sample(kinds, len(kinds)):
            rtu.faults += [fault, *[None] * chance.randint(1, 3)]


def test_a_stall_makes_values_unknown_while_reads_go_on(slave):
    go_on = threading.Event()
    with watching(slave) as run:
        slave.faults.append(lambda frame: go_on.wait(10) and frame)
        run.why("a", "no reply")
        run.shows()
        go_on.set()


def test_warm_up_begins_again_after_a_silence(slave):
    with running(rig_of(device(slave.keys, {"a": word("a", 0, warmup=0.3)}))) as run:
        run.shows(a=111)
        slave.units = set()
        run.why("a", "no reply")
        time.sleep(0.15)  # a value's age counts from its request, and a silence from its reply
        slave.words[0], slave.units = 85, {1}
        run.why("a", "warming up")
        assert run.seen == {("a", 111)}


def test_unplug_and_replug(slave):
    with watching(slave) as run:
        slave.unplug()
        run.why("a", "there is no port" if slave.path else "cannot connect")
        assert not run.read().measurements
        slave.plug()


def test_a_tcp_reset(tcp):
    with watching(tcp) as run:
        tcp.faults.append(tcp.reset)
        until(lambda: run.count("dropped: link lost"))


def test_a_device_that_ignores_probes_is_read_again(rtu):
    with watching(rtu):
        rtu.always = lambda frame: frame if frame[1:3] == b"\x04\x02" else b""
        rtu.faults.append(silent)


def test_a_dead_device_backs_off_alone(slave, monkeypatch):
    monkeypatch.setattr("maxim.backends.boards.modbus.poller._LONGEST_BACK_OFF", 0.15)
    monkeypatch.setattr("maxim.backends.boards.modbus.poller._FIRST_BACK_OFF", 0.05)
    dead = device(slave.keys, {"b": word("b", 10)}, device_id=2, timeout=0.02)
    with running(rig_of(dead, device(slave.keys, {"a": word("a", 0)}))) as run:
        until(lambda: run.count("dropped: no reply") >= 4)
        run.why("b", "device_id")
        run.shows(a=111)
        units = [unit for unit, *_ in slave.requests]
        assert units.count(1) > 2 * units.count(2)
        slave.units.add(2)
        run.shows(a=111, b=222)


def test_a_refused_block_loses_only_its_own_channels(slave):
    with running(rig_of(device(slave.keys, {"a": word("a", 0), "b": word("b", 50)}))) as run:
        assert "input 50: it has no such address" in run.why("b", "exception 2")
        run.shows(a=111)


@pytest.mark.parametrize("reply", [b"", b"\xf8\x80\x00\x78\xfe\x80\x98"])
def test_noise_or_silence_from_the_start_suggests_the_baud_rate(rtu, reply):
    rtu.always = lambda frame: reply
    with running(rig_of(device(rtu.keys, PAIR))) as run:
        run.why("a", "Probably the wrong baud rate (115200)")


def test_a_busy_port(rtu):
    source = rig_of(device(rtu.keys, PAIR))
    with running(source), pytest.raises(DeviceError, match="is busy"), running(source):
        pass


def test_no_permission(rtu):
    source, user = rig_of(device(rtu.keys, PAIR)), os.geteuid()
    with running(source):  # everything is imported while it can still be read
        pass
    pytest.importorskip("grp")
    rtu.path.chmod(0)
    os.seteuid(user or 65534)  # root may open anything
    try:
        with pytest.raises(DeviceError, match="no permission to open"), running(source):
            pass
    finally:
        os.seteuid(user)
