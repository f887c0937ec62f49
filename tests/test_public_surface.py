import re
from pathlib import Path

import maxim
from maxim.backends.array import ArrayBackend
from tests.public_surface import PINNED, surface

PROMISED = PINNED.read_text(encoding="utf-8").splitlines()
MANUAL = "".join(
    page.read_text(encoding="utf-8") for page in (Path(__file__).parents[1] / "docs").rglob("*.md")
)


def test_all_that_was_promised_is_still_there():
    assert sorted(set(PROMISED) - set(surface())) == []


def test_nothing_becomes_public_by_accident():
    added = sorted(set(surface()) - set(PROMISED))
    assert added == [], "make these private, or promise them: python -m tests.public_surface"


def test_the_manual_names_all_that_is_promised():
    words = set(re.findall(r"-*\w[\w-]*", MANUAL))
    named = (line for line in PROMISED if not line.endswith(">"))
    assert [line for line in named if re.findall(r"-*\w[\w-]*", line)[-1] not in words] == []


def test_a_backend_is_handed_what_the_manual_says(monkeypatch):
    seen, bind, write = {}, ArrayBackend.bind, ArrayBackend.write

    def spy(method):
        def called(backend, *arguments):
            seen[method] = arguments[-1]
            return method(backend, *arguments)

        monkeypatch.setattr(ArrayBackend, method.__name__, called)

    spy(bind), spy(write)
    calls = [{"at": 0, "tool": "robot_reach_right"}]
    maxim.run({"body": "two_arm", "ticks": 1, "agent": {"kind": "scripted", "calls": calls}})
    binding, [command] = seen[bind], seen[write]
    vital, affordance = binding.model.signal("left_arm.temperature"), command.affordance
    assert (vital.unit, vital.low, vital.high) == ("degC", -40, 150)
    assert binding.draws.uniform(0, "mine").shape == (binding.worlds,)
    assert (affordance.name, affordance.tool) == ("reach_right", "robot_reach_right")
    assert affordance.part == binding.model.part("right_arm").index
    assert list(seen[write].affordances) == [affordance.index]
