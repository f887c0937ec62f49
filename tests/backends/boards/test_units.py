"""Which units are plainly not the same."""

import pytest

from maxim.backends.boards.units import units_differ


@pytest.mark.parametrize(
    "pair",
    ["Fahrenheit|degC", "deg F|°C", "µA|A", "kV|V", "mV|volts", "psi|kPa", "mAh|Ah", "deg|rad"],
)
def test_another_unit(pair):
    assert units_differ(*pair.split("|"))


@pytest.mark.parametrize(
    "pair",
    ["Celsius|degC", "*C|degC", "deg|degC", "Volts|V", "hPa|mbar", "kΩ|kohm", "|V", "V|counts"],
)
def test_the_same_unit_or_free_text(pair):
    assert not units_differ(*pair.split("|"))


@pytest.mark.parametrize(
    "spellings",
    [
        ["kg", "Kilograms", "kgf", "kgs"],
        ["lb", "lbs", "pounds"],
        ["N", "newtons"],
        ["Nm", "N·m", "N.m", "N m"],
        ["m/s^2", "m/s²", "m/s2", "m/s/s"],
        ["mph", "miles per hour"],
        ["ms", "milliseconds"],
        ["%", "% RH", "percent"],
        ["degF", "degrees Fahrenheit", "℉", "deg_F"],
    ],
)
def test_spellings_of_one_unit_differ_only_from_another(spellings):
    for spelling in spellings:
        assert not units_differ(spelling, spellings[0])
        assert units_differ(spelling, "oz") and units_differ(spelling, "m")
