import numpy as np
import pytest

from maxim.backends import Measurement
from tests.backends.slow import Slow
from tests.loop.watching import HEAT, script, watch

LEFT, RIGHT = "bot_left", "bot_right"


def body(left=None, right=None, sensor=None, pain=None, **entity):
    """Two arms. A temperature below 55 costs no integrity."""
    heat = {"range": [-40, 150], "initial": 25, "healthy": 55, "failed": 75}
    vitals = {"wear": {"range": [0, 1], "initial": 1}, "temperature": heat}
    parts = {
        f"{side}_arm": {"integrity": "min", "sensors": vitals, "affordances": {side: tool or {}}}
        for side, tool in (("left", left), ("right", right))
    }
    sensors = {"need": {"range": [0, 1], "initial": 0.5, **(sensor or {})}}
    entity = {"name": "bot", "sensors": sensors, "modulators": parts, **entity}
    return {"entity": entity, "pain": pain or {}}


def mode(field, op, value):
    return [{"name": "ouch", "trigger": {"field": field, "op": op, "value": value, "pain": 0.4}}]


def sets(path, *values):
    return [{"at": at, "set": path, "value": value} for at, value in enumerate(values)]


def felt(watched):
    return [round(float(step.pain.total[0]), 6) for step in watched.steps]


def charged(watched, feeling="pain"):
    return [(each.tool, round(getattr(each, feeling), 6)) for _, _, each in watched.ended()]


def test_damage_hurts_once_and_then_only_using_the_part_does():
    events = [{"at": 1, "set": "left_arm", "value": 0.6}, {"at": 4, "repair": "left_arm"}]
    watched = watch(body=body(), events=events, agent=script((2, LEFT), (3, RIGHT), (5, LEFT)))
    assert felt(watched) == [0, 0.4, 0.4, 0, 0, 0]
    assert charged(watched) == [(LEFT, 0.4), (RIGHT, 0), (LEFT, 0)]
    assert watched.steps[4].pain.relief[:, 0] == pytest.approx([0.4, 0])


def test_the_body_scales_each_source():
    scaled = body(pain={"use": 0.5, "damage": 2})
    watched = watch(body=scaled, events=sets("left_arm", 0.6), agent=script((1, LEFT)), ticks=2)
    assert felt(watched) == [0.8, 0.2]


def test_a_tool_hurts_through_a_part_that_it_uses_unless_it_is_for_recovery():
    both = body(left={"recovery": True}, right={"uses": ["left_arm"]})
    watched = watch(body=both, events=sets("left_arm", 0.6), agent=script((1, LEFT), (2, RIGHT)))
    assert charged(watched) == [(LEFT, 0), (RIGHT, 0.4)]


def test_a_refused_call_does_not_hurt():
    watched = watch(body=body(), events=sets("left_arm", 0.1), agent=script((1, LEFT)), ticks=2)
    assert (felt(watched), charged(watched)) == ([0.9, 0], [(LEFT, 0)])


@pytest.mark.parametrize(
    ("op", "hurts"),
    [("<", [1, 0, 0]), ("<=", [1, 1, 0]), (">", [0, 0, 1]), (">=", [0, 1, 1]), ("==", [0, 1, 0])],
)
@pytest.mark.parametrize(
    ("field", "path", "values", "edge"),
    [
        ("need", "need", (0.2, 0.1 + 0.2, 0.4), 0.3),
        (HEAT, HEAT, (30, 40, 50), 40),
        ("left_arm.integrity", "left_arm", (0.5, 0.6, 0.7), 0.6),
        ("health", "left_arm", (0.5, 0.6, 0.7), 0.8),
    ],
)
def test_a_failure_mode_hurts_while_it_holds(op, hurts, field, path, values, edge):
    moded = body(health="derived", failure_modes=mode(field, op, edge), pain={"damage": 0})
    watched = watch(body=moded, events=sets(path, *values), agent=script(), ticks=3)
    assert felt(watched) == [0.4 * each for each in hurts]


def test_a_lasting_failure_mode_is_charged_only_to_tools_through_its_part():
    moded = body(failure_modes=mode(HEAT, ">", 40))
    watched = watch(body=moded, events=sets(HEAT, 50), agent=script((1, LEFT), (2, RIGHT)))
    assert felt(watched)[2] == 0.4
    assert charged(watched) == [(LEFT, 0.4), (RIGHT, 0)]


def test_a_call_is_charged_with_the_mode_that_it_sets_off_feeds_or_ends():
    tools = ({"self_effect": {"need": 0.2}}, {"self_effect": {"need": -0.15}})
    calls = script((0, LEFT), (1, LEFT), (2, RIGHT), (3, RIGHT))
    watched = watch(body=body(*tools, failure_modes=mode("need", ">", 0.65)), agent=calls)
    assert charged(watched) == [(LEFT, 0.4), (LEFT, 0.4), (RIGHT, 0), (RIGHT, 0)]
    assert [relief for _, relief in charged(watched, "relief")] == [0, 0, 0, 0.4]


@pytest.mark.parametrize("dt", [0.1, 0.5])
def test_a_homeostatic_drive_settles_in_simulated_time(dt):
    drive = {"drift_mode": "homeostatic", "drift_rate": 0.2, "set_point": 0.2}
    drive |= {"comfort_band": 0.1, "pain_scale": 2}
    driven = body(sensor={"drive": drive})
    watched = watch(body=driven, dt=dt, ticks=round(2 / dt) + 1, agent=script((0, LEFT)))
    every_half_second = slice(None, None, round(0.5 / dt))
    assert watched.series("need")[every_half_second] == pytest.approx([0.5, 0.4, 0.3, 0.2, 0.2])
    assert felt(watched)[every_half_second] == [0.4, 0.2, 0, 0, 0]
    assert charged(watched) == charged(watched, "relief") == [(LEFT, 0)]


@pytest.mark.parametrize(("direction", "sign"), [("up", 1), ("down", -1)])
def test_an_entropic_drive_hurts_until_it_is_satisfied(direction, sign):
    drive = {"drift_mode": "entropic", "drift_rate": 1, "drift_direction": direction}
    drive |= {"deprivation_threshold": 0.5 + sign * 0.2, "satisfaction_threshold": 0.5 - sign * 0.1}
    driven = body({"self_effect": {"need": -sign * 0.3}}, sensor={"drive": drive})
    watched = watch(body=driven, agent=script((3, LEFT), (4, LEFT)))
    assert felt(watched) == [0, 0, 0.3, 0.3, 0, 0]
    assert charged(watched, "relief") == [(LEFT, 0), (LEFT, 0.3)]


class Thermometer(Slow):
    """Reports one of `readings` a tick, and then the last."""

    def __init__(self, *readings):
        super().__init__()
        self.readings = list(readings)

    def sense(self, now):
        value = self.readings.pop(0) if len(self.readings) > 1 else self.readings[0]
        return {HEAT: Measurement(value, now)}


def test_a_motion_is_charged_when_it_ends_and_one_beside_it_is_not():
    heating = Thermometer(55, 57, 59, 61)
    watched = watch(heating, body=body(), agent=script((0, LEFT), (1, RIGHT)))
    assert [(made, ended) for made, ended, _ in watched.ended()] == [(0, 3), (1, 4)]
    assert charged(watched) == [(LEFT, 0.3), (RIGHT, 0)]


def test_a_blow_from_an_event_is_not_charged_to_the_motion_under_way():
    events = [{"at": 1, "set": "left_arm", "value": 0.6}]
    watched = watch(Slow(), body=body(), events=events, agent=script((0, LEFT)))
    assert (felt(watched)[1], charged(watched)) == (0.4, [(LEFT, 0)])


def test_one_calls_effect_is_not_charged_to_another_that_is_still_moving():
    tools = ({"self_effect": {"need": 0.3, "right_arm.wear": -0.1}}, {"self_effect": {"need": 0.1}})
    moded = body(*tools, failure_modes=mode("need", ">", 0.7))
    watched = watch(Slow(), body=moded, agent=script((0, LEFT), (2, RIGHT)), ticks=4)
    assert charged(watched) == [(LEFT, 0.5), (RIGHT, 0)]


@pytest.mark.parametrize("unknown", [np.nan, np.inf, 999])
@pytest.mark.parametrize("field", [HEAT, "left_arm.integrity", "health"])
def test_a_lost_reading_causes_neither_pain_nor_relief(unknown, field):
    moded = body(health="derived", failure_modes=mode(field, "<", 0.9))
    watched = watch(Thermometer(25, unknown, unknown, 25), body=moded, agent=script((0, LEFT)))
    assert watched.summary() == [(0, 1, "cancelled", "unknown_reading")]
    assert felt(watched) == [0] * 6
    assert all(step.pain.relief is None for step in watched.steps)


def test_a_sensor_dropout_causes_no_pain():
    events = [{"at": 1, "sensor": HEAT, "fault": "dropout"}]
    watched = watch(body=body(failure_modes=mode("left_arm.integrity", "<", 0.5)), events=events)
    assert watched.series("left_arm.integrity")[-1] == 0
    assert felt(watched) == [0] * 6


def test_harm_found_when_a_reading_returns_is_felt_but_charged_to_no_call():
    returning = Thermometer(25, np.nan, 61)
    trusting = body()
    trusting["entity"]["modulators"]["left_arm"]["sensors"]["temperature"]["stale_health"] = 1
    watched = watch(returning, body=trusting, agent=script((1, LEFT)))
    assert (felt(watched)[2], charged(watched)) == (0.3, [(LEFT, 0)])
    assert watched.summary() == [(1, 4, "done", "")]
