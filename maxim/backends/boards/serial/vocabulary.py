"""What the usual words in a board's output mean."""

import re
from functools import lru_cache
from typing import Literal, TypeAlias


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


FAILURES = _words("""
    error err fail failed failure fault invalid bad stale timeout disconnected missing unknown none
    null nc unavailable offline
""")
ALARMS = FAILURES | _words("warn warning wrn alarm alert critical crit fatal")
# States that may also name a sensor, as in "hot side" and "cold side".
QUALITIES = _words("high low hot cold warm cool wet dry up down")
# Words that change while the sensor stays the same.
STATES = _words("""
    ok okay good fine normal nominal valid ready done pass info inf notice on off true false yes no
    over under overheat overheating overheated overtemp overload danger idle busy run running stop
    stopped active inactive enabled disabled standby sleep awake open closed online connected stable
    unstable steady rising falling heating cooling charging discharging charged full empty moving
    stall stalled locked unlocked forward reverse cw ccw auto manual dark bright tick tock
""").union(ALARMS, QUALITIES)
DEBUG_LEVELS = _words("debug dbg trace verbose")

_STATUS_LABELS = ALARMS | _words("""
    status state stat mode flag flags level trend dir direction result code led relay heater button
    switch heartbeat hb alive blink toggle crc checksum ok enabled valid
""")
_COUNTER_LABELS = _words("""
    count counter cnt n seq sequence sample reading measurement loop iteration iter cycle step frame
    packet pkt msg message line record run try attempt tick ticks t ts time timestamp stamp millis
    micros ms us sec secs seconds uptime elapsed date clock epoch ip
""")
# A number after one of these is never a measurement, as one after "probe" or "room" may be.
_NODE_LABELS = _words("device node slave station sender host")
_SOURCE_LABELS = _NODE_LABELS | _words("""
    sensor probe thermocouple thermometer thermistor channel chan ch zone room location loc dev
    source src from module board port slot type kind topic tag label unit
""")
_PART_LABELS = _words("motor servo joint axis wheel cell battery pack fan pump tank phase pin gpio")
_ADDRESSES = _words("address addr rom uid uuid mac serial sn")
_ID_WORDS = _words("id index idx name")
_NUMBER_WORDS = _words("number num no nr")

Role: TypeAlias = Literal["address", "node", "source", "part", "status", "counter", "other"]
NAMING_ROLES = ("node", "source", "part")


@lru_cache(maxsize=1024)
def label_role(label: str) -> Role:
    """What a label says of its value, going by its last words."""
    words = re.findall(r"[^\W\d_]+", label.casefold())
    if not words or label[-1].isdigit():  # "sensor 1" labels what that sensor reads
        return "other"
    last = words[-1]
    before = words[-2] if len(words) > 1 else ""
    if last not in _ADDRESSES | _ID_WORDS | _NUMBER_WORDS:
        return _word_role(last)
    if before in _COUNTER_LABELS or before in _STATUS_LABELS:
        return "counter"
    names_a_thing = before in _SOURCE_LABELS or before in _PART_LABELS or before in _ADDRESSES
    if last in _ADDRESSES or names_a_thing or (last in _ID_WORDS and not before):
        return "address"
    return "other"


def _word_role(word: str) -> Role:
    if word in _STATUS_LABELS:
        return "status"
    if word in _COUNTER_LABELS:
        return "counter"
    if word in _NODE_LABELS:
        return "node"
    if word in _SOURCE_LABELS:
        return "source"
    if word in _PART_LABELS:
        return "part"
    if word.endswith("id") and word[:-2] in _SOURCE_LABELS | _PART_LABELS:  # as in "sensorId"
        return "address"
    return "other"


def has_any(text: str, words: frozenset[str]) -> bool:
    return not words.isdisjoint(re.findall(r"\w+", text.casefold()))
