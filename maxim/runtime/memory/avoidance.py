"""The tools that the learner has come to avoid, with the calls that taught it."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from maxim.agents.learner import Learner
from maxim.memory.items import EPISODIC, REJECTED_PATH, MemoryItem
from maxim.runtime.memory.index import ItemData, MemoryIndex, Topic
from maxim.tools.result import ToolResult

# At the first a tool is chosen about a quarter as often as a trusted one. The gap stops flicker.
_AVOIDED_AT, _TRUSTED_AT = -0.25, -0.1
_MIN_PAIN = 0.02
_GOOD_CALLS_TO_TRUST = 3  # in a row, for an agent that has no values to read


class AvoidanceData(ItemData):
    """The evidence for an avoidance.

    The calls are those of all the part's tools, since feedback teaches about the whole part.
    """

    part: str
    value: float
    calls: int
    unsuccessful: int
    painful: int


AVOIDANCES = Topic("avoidance", EPISODIC, REJECTED_PATH, AvoidanceData)


def end_of_avoidance(avoidance: MemoryItem) -> MemoryItem:
    """A plain episode that supersedes an avoidance."""
    text = f"{avoidance.subject} is no longer avoided."
    return MemoryItem(EPISODIC, text, (), avoidance.body, avoidance.subject, key=avoidance.key)


class AvoidanceMemory:
    """Tracks which tools are avoided, and the calls that count for and against each part.

    Attributes:
        recalled: The tools that were avoided when the run began.
    """

    def __init__(self, index: MemoryIndex) -> None:
        self._index = index
        self._avoided: dict[str, MemoryItem] = {}
        self._counts: dict[int, Counter[str]] = defaultdict(Counter)  # by part
        self._good_in_a_row: Counter[str] = Counter()
        for item, evidence in index.read(AVOIDANCES, index.model.by_tool):
            self._avoided[item.subject] = item
            counts = evidence.model_dump(include={"calls", "unsuccessful", "painful"})
            self._counts[index.model.by_tool[item.subject].part] |= Counter(counts)
        self.recalled = sorted(self._avoided)

    def record(self, result: ToolResult) -> None:
        """Count a finished call."""
        tool = self._index.model.by_tool.get(result.tool)
        if tool is None:
            return
        painful = result.pain >= _MIN_PAIN
        good = result.ok and not painful
        if good:
            self._good_in_a_row[tool.tool] += 1
        else:
            self._good_in_a_row[tool.tool] = 0
        counts = self._counts[tool.part]
        if counts or not good:  # evidence starts with the first call that went badly
            counts.update(calls=1, unsuccessful=int(not result.ok), painful=int(painful))

    def changes(self, learner: Learner | None) -> Iterator[MemoryItem]:
        """Yield the avoidances that began, gained evidence or ended since the last time."""
        for name, tool in self._index.model.by_tool.items():
            known = self._avoided.get(name)
            if learner is None:
                trusted = self._good_in_a_row[name] >= _GOOD_CALLS_TO_TRUST
            else:
                value = float(learner.tool_bias[tool.index, 0] + learner.part_bias[tool.part, 0])
                trusted = value >= _TRUSTED_AT
                calls_written = known.data["calls"] if known else 0
                has_new_evidence = self._counts[tool.part]["calls"] > calls_written
                if value <= _AVOIDED_AT and has_new_evidence:
                    self._avoided[name] = self._avoidance(name, value)
                    yield self._avoided[name]
            if known and trusted:
                yield end_of_avoidance(self._avoided.pop(name))

    def _avoidance(self, name: str, value: float) -> MemoryItem:
        model = self._index.model
        tool = model.by_tool[name]
        part, counts = model.parts[tool.part].path, self._counts[tool.part]
        calls, unsuccessful, painful = counts["calls"], counts["unsuccessful"], counts["painful"]
        evidence = AvoidanceData(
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
        return self._index.make_item(AVOIDANCES, name, text, evidence)
