import re
from pathlib import Path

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
