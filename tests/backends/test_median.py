"""The median filter: what it removes, what it lets through, and when."""

import itertools
import math

import pytest

from maxim.backends.median import MedianFilter
from maxim.body.compiler import compile_body
from maxim.files.document import Document

VITAL = {"unit": "degC", "range": [0, 150], "initial": 25, "healthy": 55, "failed": 75}
BODY = {"entity": {"name": "bench", "modulators": {"motor": {"sensors": {"heat": VITAL}}}}}
SIGNAL = compile_body(Document.of(BODY)).signal("motor.heat")
LENGTHS = range(1, 8)


def filtered(length, readings):
    """The results, and the filter. None is an invalid reading, or an unknown result."""
    median, results = MedianFilter(length, SIGNAL, max_gap=1), []
    for reading in readings:
        result = median.add(reading or 0, 0.0, "" if reading else "no probe")
        assert math.isnan(result.value) == bool(result.cause)
        results.append(None if result.cause else result.value)
    return results, median


def test_one_is_no_filter():
    results, median = filtered(1, [30, 140, None, 31])
    assert (results, median.removed) == ([30, 140, None, 31], 0)


def test_it_is_the_median_of_the_last_readings():
    assert filtered(3, [30, 33, 31, 36, 32, 35])[0][2:] == [31, 33, 32, 35]
    assert filtered(5, [30, 33, 31, 36, 32, 35])[0][4:] == [32, 33]


@pytest.mark.parametrize("length", LENGTHS)
def test_a_burst_of_half_the_length_is_removed_and_counted(length):
    for burst in itertools.product([140, 2, None], repeat=length // 2):
        results, median = filtered(length, [40] * 8 + list(burst) + [40] * 8)
        assert set(results[7:]) == {40}
        assert median.removed == len(burst)


@pytest.mark.parametrize("length", LENGTHS)
def test_a_burst_never_comes_through_while_the_window_fills(length):
    for before in range(length):
        results, _ = filtered(length, [40] * before + [140] * (length // 2) + [40] * 8)
        assert set(results) <= {None, 40}


@pytest.mark.parametrize("length", LENGTHS)
@pytest.mark.parametrize("faulty", [(90, 120, None), (5, 9, None)])
def test_a_true_fault_is_delayed_by_at_most_half_the_length(length, faulty):
    for before in range(length + 2):
        for fault in itertools.product(faulty, repeat=length // 2 + 1):
            results, _ = filtered(length, [40] * before + list(fault))
            assert results[-1] in fault or (results[-1] is None and None in fault)


def test_a_ramp_a_step_and_noise_are_not_counted_as_spikes():
    assert filtered(3, [30, 40, 50, 60, 60, 20, 20, 21, 20, 21, 20])[1].removed == 0


def test_a_run_of_invalid_readings_is_unknown_with_its_cause_and_is_not_counted():
    results, median = filtered(3, [40, 40, 40, None, None, None, 41, 41, None])
    assert (results[2:], median.removed) == ([40, 40, None, None, None, 41, 41], 0)
    assert median.add(0, 0.0, "no probe").cause == "no probe"


def test_readings_from_before_a_silence_have_no_vote():
    _, median = filtered(3, [40, 40, 40])
    assert median.add(90, 1.5).cause == "its median needs 2 readings, at most 1 s apart"
    assert median.add(91, 1.6).value == 90
