"""The rig file: a Reachy 2, a part on each board, and an agent that never looks at its offer."""

from pathlib import Path
from typing import Any

RATE = 50
BOARD_PARTS = ("oven", "tank")  # on the serial board, and on the Modbus one
_ROUND = 6 * RATE
_TEMPERATURE = {"unit": "degC", "range": [-40, 150], "healthy": 55, "failed": 75}


def _calls() -> list[dict[str, Any]]:
    """Out and back. Each round ends at rest, which a piped `quit` waits for."""
    calls = []
    for start, angle in ((0, -0.9), (_ROUND // 2, -0.2)):
        turns: list[tuple[str, dict[str, float]]] = [
            ("move_right", {"elbow_pitch": angle}),
            ("move_left", {"elbow_pitch": angle}),
            ("look_at", {"y": angle / 2}),
            ("move_antennas", {"left": angle}),
            *((f"{verb}_{part}", {}) for part in BOARD_PARTS for verb in ("heat", "cool")),
        ]
        calls += [
            {"at": start + 5 * turn, "every": _ROUND, "tool": f"reachy_{tool}", "args": args}
            for turn, (tool, args) in enumerate(turns)
        ]
    return calls


def describe(twin_port: int, link: Path, modbus_port: int) -> dict[str, Any]:
    parts = {
        part: {
            "sensors": {"temperature": _TEMPERATURE},
            "affordances": {
                f"heat_{part}": {"description": "Start the heater"},
                f"cool_{part}": {"description": "Start the fan", "recovery": True},
            },
        }
        for part in BOARD_PARTS
    }
    serial = {
        "kind": "serial",
        "port": str(link),
        "checksum": True,
        "channels": {"temp": {"vital": "oven.temperature"}},
        "actions": {
            "reachy_heat_oven": {"send": "heater 1", "safe": "heater 0"},
            "reachy_cool_oven": {"send": "fan 1", "safe": "fan 0"},
        },
    }
    place = {"table": "input", "register": 0, "type": "int16", "scale": 0.01}
    modbus = {
        "kind": "modbus",
        "host": "127.0.0.1",
        "tcp_port": modbus_port,
        "channels": {"temp": {"vital": "tank.temperature", **place}},
        "actions": {
            f"reachy_{verb}_tank": {"table": "coil", "register": coil, "value": 1, "safe": 0}
            for coil, verb in enumerate(("heat", "cool"))
        },
    }
    return {
        "body": {"component": {"extends": "reachy2"}, "entity": {"modulators": parts}},
        "rate": RATE,
        "devices": [
            {"kind": "reachy", "host": "127.0.0.1", "port": twin_port, "twin": True},
            serial,
            modbus,
        ],
        "agent": {"kind": "scripted", "calls": _calls()},
    }
