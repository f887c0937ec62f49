"""The units that boards print, and whether one suits a vital."""

import math
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple


class PhysicalUnit(NamedTuple):
    """A number in this unit is `number * size + zero` in its dimension's first unit."""

    name: str
    dimension: str
    size: float
    zero: float = 0.0


# By dimension: the spellings of each unit, and its size. "~" takes a metric prefix.
_TABLE: dict[str, dict[str, float]] = {
    "voltage": {"~V ~volt vdc vac vrms": 1},
    "current": {"~A ~amp ~ampere": 1},
    "power": {"~W ~watt": 1, "~VA": 1, "~var": 1, "hp horsepower": 745.7},
    "energy": {"~Wh ~watthour": 1, "~J ~joule": 1 / 3600, "BTU": 0.293071, "kcal": 1.162222},
    "charge": {"~Ah ~amphour": 1},
    "resistance": {"~ohm": 1},
    "frequency": {"~Hz ~hertz": 1},
    "angle": {"deg degree °": 1, "rad radian": 180 / math.pi, "rev revolution turn": 360},
    "angular speed": {
        "deg/s dps": 1,
        "mdps": 1e-3,
        "rad/s": 180 / math.pi,
        "rpm rev/min r/min rotations/minute": 6,
        "rps rev/s": 360,
    },
    # One dimension, since a load cell's kilograms are a force.
    "weight": {
        "~g ~gram ~gramme ~gf gm": 1,
        "kg kilo": 1000,
        "lb lbf lbm pound": 453.59237,
        "oz ozf ounce": 28.349523,
        "ozt": 31.103477,
        "grain gr gn": 0.06479891,
        "dwt pennyweight": 1.555174,
        "carat ct": 0.2,
        "stone st": 6350.29318,
        "kip": 453592.37,
        "tonne ton": 1e6,
        "~N ~newton": 1000 / 9.80665,
        "daN": 10_000 / 9.80665,
    },
    "torque": {
        "~Nm newtonmeter newtonmetre": 1,
        "Ncm": 0.01,
        "kgcm kgfcm": 0.0980665,
        "ftlb lbft lbfft footpound": 1.355818,
        "inlb lbin lbfin": 0.112985,
        "ozin": 0.00706155,
    },
    "length": {
        "~m ~meter ~metre": 1,
        "cm centimeter centimetre": 0.01,
        "in inch inches": 0.0254,
        "thou": 2.54e-5,
        "ft foot feet": 0.3048,
        "yd yard": 0.9144,
        "mi mile": 1609.344,
    },
    "speed": {
        "~m/s mps": 1,
        "cm/s": 0.01,
        "km/h kmh kph kmph": 1 / 3.6,
        "mph mi/h": 0.44704,
        "knot kt": 0.514444,
        "ft/s": 0.3048,
    },
    "acceleration": {"m/s^2 m/s/s ms^-2 mss": 1},
    "time": {
        "~s ~sec ~second": 1,
        "min minute": 60,
        "h hr hour": 3600,
        "day": 86400,
    },
    "pressure": {
        "~Pa ~pascal": 1,
        "hPa hectopascal": 100,
        "~bar": 1e5,
        "psi psig psia psid lb/in^2": 6894.757,
        "psf lb/ft^2": 47.88026,
        "atm atmosphere": 101325,
        "mmHg torr": 133.3224,
        "inHg": 3386.389,
        "mmH2O": 9.80665,
        "cmH2O": 98.0665,
        "inH2O inWC": 249.089,
    },
    "volume": {"~L ~liter ~litre": 1, "gal gallon": 3.785412, "m^3": 1000},
    "flow": {
        "~L/min lpm slpm slm": 1,
        "~L/h lph": 1 / 60,
        "~L/s": 60,
        "sccm": 1e-3,
        "m^3/h m3/h": 1000 / 60,
        "gal/min gpm": 3.785412,
        "gal/h gph": 3.785412 / 60,
        "cfm scfm ft^3/min": 28.31685,
    },
    "share": {"% percent pct %rh percentrh rh": 1, "ppm": 1e-4, "ppb": 1e-7},
    "density": {"~g/m^3": 1},
    "illuminance": {"lux lx": 1, "fc footcandle": 10.76391},
    "magnetic field": {"~T ~tesla": 1, "gauss": 1e-4, "mgauss milligauss": 1e-7},
    "level": {"dB dBm dBA decibel": 1},
}
_TEMPERATURES = {
    PhysicalUnit("degC", "temperature", 1): "c cel celsius centigrade celcius",
    PhysicalUnit("degF", "temperature", 5 / 9, -160 / 9): "f fahr fahrenheit farenheit",
    PhysicalUnit("mdegC", "temperature", 1e-3): "mc millicelsius",
    PhysicalUnit("K", "temperature", 1, -273.15): "k kelvin",
    PhysicalUnit("degR", "temperature", 5 / 9, -273.15): "degr °r rankine",
}
_PREFIXES = {("", ""): 1, ("u", "micro"): 1e-6, ("m", "milli"): 1e-3, ("k", "kilo"): 1e3}
# Units with no size.
_COUNTS = re.compile(r"(?:count|tick|step|pulse|byte|bit|lsb|unit|cycle|sample)s?|raw|bpm|kb")

# With what sketches print for a degree sign, and what one becomes when it is encoded twice.
_DEGREES = re.compile(r"(?:(?i:deg(?:rees?|s)?\.?)|Â?[°º˚]|[*'^]|^o(?=[CF]$))[ _]?(?=[cfkCFK])")
_SYMBOLS = str.maketrans(
    {"μ": "u", "ω": "ohm", "º": "°", "˚": "°", "℃": "c", "℉": "f", "²": "^2", "³": "^3"}
)


def _units() -> Iterator[tuple[str, PhysicalUnit]]:
    for dimension, sizes in _TABLE.items():
        for spellings, size in sizes.items():
            name = spellings.split()[0].lstrip("~")
            for spelling in spellings.casefold().split():
                if not spelling.startswith("~"):
                    yield spelling, PhysicalUnit(name, dimension, size)
                    continue
                for (symbol, word), factor in _PREFIXES.items():
                    unit = PhysicalUnit(symbol + name, dimension, size * factor)
                    yield symbol + spelling[1:], unit
                    yield word + spelling[1:], unit
    for unit, spellings in _TEMPERATURES.items():
        for spelling in spellings.split():
            yield spelling, unit


_UNITS = dict(_units())


@lru_cache(maxsize=1024)
def find_unit(text: str) -> PhysicalUnit | None:
    """The unit that `text` spells, in any letter case, or None for free text."""
    plain = _DEGREES.sub("", text.strip()).casefold().translate(_SYMBOLS)
    plain = re.sub(r"\bsquare (\w+)|\b(\w+) squared\b", r"\1\2^2", plain)
    plain = re.sub(r"\bcubic (\w+)", r"\1^3", plain)
    plain = re.sub(r"(?<=/[sm])([23])$", r"^\1", plain.replace(" per ", "/"))
    plain = re.sub(r"(?<=\w)[ *·.-](?=[^\W\d])|(?<=%) ", "", plain)
    return _spelled(plain) or _ratio(plain)


def _spelled(plain: str) -> PhysicalUnit | None:
    is_plural = plain.endswith("s") and (len(plain) > 3 or plain in ("lbs", "kgs", "kts", "hrs"))
    return _UNITS.get(plain) or (_UNITS.get(plain[:-1]) if is_plural else _power(plain))


def _power(plain: str) -> PhysicalUnit | None:
    """As in "inches^2"."""
    spelling, _, power = plain.partition("^")
    base = _spelled(spelling) if power in ("2", "3") else None
    if base is None:
        return None
    name = f"{base.name}^{power}"
    made_up = PhysicalUnit(name, f"{base.dimension}^{power}", base.size ** int(power))
    return _UNITS.get(name.casefold(), made_up)


def _ratio(plain: str) -> PhysicalUnit | None:
    """As in "miles/hour"."""
    above, _, below = plain.partition("/")
    top, bottom = _spelled(above), _spelled(below)
    if top is None or bottom is None:
        return None
    name = f"{top.name}/{bottom.name}"
    made_up = PhysicalUnit(name, f"{top.dimension}/{bottom.dimension}", top.size / bottom.size)
    return _UNITS.get(name.casefold(), made_up)


def is_unit(text: str) -> bool:
    """Whether `text` is a unit that boards are known to print."""
    return find_unit(text) is not None or bool(_COUNTS.fullmatch(text.casefold())) or text == "*"


def unit_name(text: str) -> str:
    """One spelling for all the spellings of a unit."""
    unit = find_unit(text)
    return unit.name if unit else text.casefold().removesuffix("s")


def same_dimension(one: str, other: str) -> bool:
    first, second = find_unit(one), find_unit(other)
    return first is not None and second is not None and first.dimension == second.dimension


def units_differ(one: str, other: str) -> bool:
    """Whether two units are plainly not the same. Free text, such as "counts", is not judged."""
    first, second = find_unit(one), find_unit(other)
    if first is None or second is None:
        return False
    if {first.name, second.name} in ({"deg", "degC"}, {"deg", "degF"}):  # "deg" may be either
        return False
    is_same_size = math.isclose(first.size, second.size) and first.zero == second.zero
    return not (first.dimension == second.dimension and is_same_size)


UNJUDGED = 100.0


class Calibration(NamedTuple):
    """How a channel turns a board's number into a value in `unit`, its vital's."""

    unit: str = ""
    scale: float = 1.0
    offset: float = 0.0
    is_given: bool = False  # the rig sets a scale or an offset

    def misfit(self, sent: str) -> float:
        """How badly numbers in the unit `sent` suit the channel.

        Returns:
            0 if the calibration converts them exactly, and more the further it is from that;
            `UNJUDGED` or more if the units do not tell; infinity if they would read wrong.
        """
        source, target = find_unit(sent), find_unit(self.unit)
        is_count = target is not None and bool(_COUNTS.fullmatch(sent.casefold()))
        differ = is_count or units_differ(sent, self.unit)
        if differ and not self.is_given:
            return math.inf
        if source is None or target is None:
            return UNJUDGED
        if source.dimension != target.dimension:  # as from a sensor's volts to degrees
            return UNJUDGED + differ
        misfit = self._distance(
            source.size / target.size, (source.zero - target.zero) / target.size
        )
        # A small trim converts nothing. A bare "scale: 1" says that the board's unit is wrong.
        trim = self._distance(1, 0)
        is_trim = 0 < trim < min(misfit, 1) and 0.8 < self.scale < 1.25
        return math.inf if differ and is_trim else misfit

    def _distance(self, scale: float, offset: float) -> float:
        return abs(math.log(abs(self.scale)) - math.log(scale)) + abs(self.offset - offset) / 100
