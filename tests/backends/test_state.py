"""State fields: from a backend to percepts, events, expectations and the log."""

import json
import math

import pytest

import maxim
from tests.backends.slow import Slow

HEIGHT = "tip.left_arm.z"


class Rising(Slow):
    """World w's tip rises by w + 1 cm a tick. It keeps which worlds it was asked for."""

    def __init__(self):
        super().__init__(measures=())
        self.asked, self.tick = set(), 0

    def state_fields(self):
        return [HEIGHT, "base.x", "base.y"]

    def read(self, now):
        self.tick = round(now / 0.1)
        return super().read(now)

    def read_state(self, worlds):
        self.asked.update(worlds.tolist())
        return {HEIGHT: 0.01 * self.tick * (worlds + 1), "base.x": 5.0}


@pytest.fixture
def rising(register_backend):
    backend = Rising()
    register_backend("rising", lambda: backend)
    return backend


def run(keys=(), **options):
    return maxim.run({"body": "two_arm", "backend": "rising", "ticks": 6, **dict(keys)}, **options)


def test_only_the_worlds_that_something_follows_are_read(rising, tmp_path):
    run(worlds=20)
    assert rising.asked == set()
    run(worlds=20, out=tmp_path, log_worlds=[2, 7])
    assert rising.asked == {2, 7}
    lines = map(json.loads, (tmp_path / "events.jsonl").read_text().splitlines())
    states = [line["state"] for line in lines if line["event"] == "STATE" and line["world"] == 2]
    assert states[:2] == [{HEIGHT: 0, "base.x": 5, "base.y": None}, {HEIGHT: 0.03}]


def test_an_agent_is_shown_what_is_known_of_its_own_world_and_may_keep_it(rising):
    kept = []
    run(worlds=2, agent=lambda seed: kept.append)
    assert [percept.state for percept in kept[2:4]] == [
        {HEIGHT: 0.01, "base.x": 5},
        {HEIGHT: 0.02, "base.x": 5},
    ]


def test_events_and_expectations_test_the_state_of_each_world(rising):
    events = [{"when": f"{HEIGHT} > 0.07", "set": "left_arm", "value": 0}]
    expect = [{"field": HEIGHT, "max": 0.07}, {"field": "base.y", "min": -1e9}]
    result = run({"events": events, "expect": expect}, worlds=2)
    high, unknown = result.expectations
    assert result.integrity["left_arm"] == 0.5
    assert (high.world, high.tick, high.seen) == (1, 4, f"{HEIGHT} was 0.08")
    assert unknown.seen == "base.y was unknown"


def test_a_path_of_the_body_wins(rising):
    base = {"sensors": {"x": {"range": [0, 1], "initial": 1}}, "affordances": {"go": {}}}
    body = {"entity": {"name": "cart", "modulators": {"base": base}}}
    assert run({"body": body, "expect": [{"field": "base.x", "max": 1}]}).passed


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"expect": [{"field": "tip.left_arm.zz", "min": 0}]}, f'field: .*mean "{HEIGHT}"'),
        ({"events": [{"when": "base.yaw > 1", "repair": "robot"}]}, "when: no field"),
        ({"backend": "array", "expect": [{"field": "base.x", "min": 0}]}, "reports none"),
    ],
)
def test_a_field_that_the_backend_lacks_is_refused_before_the_run(rising, keys, words):
    with pytest.raises(maxim.MaximError, match=words):
        run(keys)
    assert "connect" not in rising.history


def point(state, prefix):
    return [state[f"{prefix}.{axis}"] for axis in "xyz"]


def test_pybullet_reports_an_object_that_is_picked_up_in_the_worlds_frame():
    pytest.importorskip("pybullet")
    moved = {"component": {"extends": "panda"}, "physics": {"position": [1, 2, 0]}}
    scene = [
        {"kind": "table", "position": [1.55, 2, 0.1]},
        {"kind": "box", "name": "red", "position": [1.5, 2.1, 0.125]},
    ]
    scenario = {"body": moved, "backend": "bullet", "ticks": 200, "scene": scene}
    with maxim.simulate(scenario) as robot:
        before = robot.percept.state
        assert robot.call("panda_pick", {"object": "red"}).ok
        after = robot.percept.state
    assert point(before, "base") == pytest.approx([1, 2, 0], abs=1e-6)
    assert (before["object.red.held"], after["object.red.held"]) == (0, 1)
    assert point(after, "object.red") == pytest.approx([1.5, 2.1, 0.245], abs=0.02)
    assert math.dist(point(after, "tip.arm"), point(after, "object.red")) < 0.02
    assert point(after, "object.table") == [1.55, 2, 0.1]


def test_a_joint_is_as_its_encoder_says_and_the_tip_is_where_it_truly_is():
    pytest.importorskip("pybullet")
    with maxim.simulate("panda", backend="bullet", dt=0.02) as robot:
        before = robot.percept.state
        robot.apply({"joint": "panda_joint1", "fault": "offset", "amount": 0.2, "announce": False})
        robot.wait(0.06)
        assert abs(robot.percept.state["joint.panda_joint1.velocity"]) > 0.1
        robot.wait(2)
        after = robot.percept.state
    joint = "joint.panda_joint1.position"
    assert after[joint] == pytest.approx(before[joint], abs=0.01)
    assert math.atan2(after["tip.arm.y"], after["tip.arm.x"]) == pytest.approx(0.2, abs=0.01)


def test_a_base_that_drives_and_turns_says_so():
    pytest.importorskip("pybullet")
    with maxim.simulate("husky", backend="bullet") as robot:
        assert robot.call("husky_turn", {"angle": 1}).ok
        assert robot.call("husky_drive", {"distance": 1}).ok
        state = robot.percept.state
    assert state["base.yaw"] == pytest.approx(1, abs=0.15)
    assert point(state, "base")[:2] == pytest.approx([math.cos(1), math.sin(1)], abs=0.2)
