"""The tools that the learner has come to avoid, with the calls that taught it."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from maxim.agents.learner import Learner
from maxim.memory.items import EPISODIC, REJECTED_PATH, MemoryItem
from maxim.runtime.memory.index import Facts, MemoryIndex, Topic
from maxim.tools.result import ToolResult

# At the first a tool is chosen about a quarter as often as a trusted one. The gap stops flicker.
_AVOIDED_AT, _TRUSTED_AT = -0.25, -0.1
_FAINTEST_PAIN = 0.02
_GOOD_CALLS_TO_TRUST = 3  # in a row, for an agent that has no values to read


class Evidence(Facts):
    """The calls are those of all the part's tools, since a lesson goes to the whole part."""

    part: str
    value: float
    calls: int
    unsuccessful: int
    painful: int


AVOIDANCES = Topic("avoidance", EPISODIC, REJECTED_PATH, Evidence)


def lifted(avoidance: MemoryItem) -> MemoryItem:
    """A plain episode that supersedes it."""
    text = f"{avoidance.subject} is no longer avoided."
    return MemoryItem(EPISODIC, text, (), avoidance.body, avoidance.subject, key=avoidance.key)


class Avoidances:
    def __init__(self, shelf: MemoryIndex) -> None:
        self._shelf = shelf
        self._avoided: dict[str, MemoryItem] = {}
        self._counts: dict[int, Counter[str]] = defaultdict(Counter)  # by part
        self._good_in_a_row: Counter[str] = Counter()
        for item, evidence in shelf.read(AVOIDANCES, shelf.model.by_tool):
            self._avoided[item.subject] = item
            counts = evidence.model_dump(include={"calls", "unsuccessful", "painful"})
            self._counts[shelf.model.by_tool[item.subject].part] |= Counter(counts)
        self.recalled = sorted(self._avoided)

    def take(self, result: ToolResult) -> None:
        if tool := self._shelf.model.by_tool.get(result.tool):
            counts, painful = self._counts[tool.part], result.pain >= _FAINTEST_PAIN
            good = result.ok and not painful
            self._good_in_a_row[tool.tool] = self._good_in_a_row[tool.tool] + 1 if good else 0
            if counts or not good:  # evidence starts with the first call that went badly
                counts.update(calls=1, unsuccessful=int(not result.ok), painful=int(painful))

    def changes(self, learner: Learner | None) -> Iterator[MemoryItem]:
        for name, tool in self._shelf.model.by_tool.items():
            known = self._avoided.get(name)
            if learner is None:
                trusted = self._good_in_a_row[name] >= _GOOD_CALLS_TO_TRUST
            else:
                value = float(learner.tool_bias[tool.index, 0] + learner.part_bias[tool.part, 0])
                trusted, calls = value >= _TRUSTED_AT, self._counts[tool.part]["calls"]
                if value <= _AVOIDED_AT and calls > (known.data["calls"] if known else 0):
                    self._avoided[name] = item = self._rejection(name, value)
                    yield item
            if known and trusted:
                yield lifted(self._avoided.pop(name))

    def _rejection(self, name: str, value: float) -> MemoryItem:
        model = self._shelf.model
        tool = model.by_tool[name]
        part, counts = model.parts[tool.part].path, self._counts[tool.part]
        calls, unsuccessful, painful = counts["calls"], counts["unsuccessful"], counts["painful"]
        evidence = Evidence(
            part=part,
            value=round(value, 4),
            calls=calls,
            unsuccessful=unsuccessful,
            painful=painful,
        )
        text = (
            f"{name} came to be avoided. Calls with {part}: {calls:,}, "
            f"of which {unsuccessful:,} did not work and {painful:,} hurt."
        )
        return self._shelf.item(AVOIDANCES, name, text, evidence)
