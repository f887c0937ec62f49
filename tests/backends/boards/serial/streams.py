"""Feeding a decoder what a board prints."""

from maxim.backends.boards.serial.decoder import Decoder
from maxim.backends.boards.units import Calibration


def follow(lines, name, calibration=None, first="booted"):
    """The channel's value after each line, or why it has none. `first` is dropped, as ever."""
    decoder = Decoder({name: calibration or Calibration()})
    decoder.feed(f"{first}\r\n".encode(), 0.0)
    state, states = "no reading", []
    for line in lines:
        for sample in decoder.feed(f"{line}\r\n".encode(), 0.0).get(name, ()):
            state = sample.cause or sample.value
        states.append(state)
    return states


def numbers(states):
    return {state for state in states if not isinstance(state, str)}
