"""The fields that `when` and `expect` test: the body's, the state's, and counts of calls."""

import numpy as np

from maxim.arrays import Floats, Mask
from maxim.backends.state import StateBatch, is_state_field
from maxim.body.assessment import Assessment, compare
from maxim.body.model import BodyModel
from maxim.body.schema import Comparison
from maxim.loop.counter import CallCounter, tools_named
from maxim.loop.records import Step
from maxim.tools.table import ToolTable

_CALLS = "calls."


def names_state(path: str, model: BodyModel) -> bool:
    """Whether a path is for the backend to resolve. One of the body wins over a state field."""
    return is_state_field(path) and path not in model.fields and path not in model.paths


class FieldReader:
    """Reads one field of the body or of the state. Making one refuses a path of neither."""

    def __init__(self, path: str, model: BodyModel) -> None:
        self._path = path
        self._of_body = None if names_state(path, model) else model.field(path)

    def read(self, assessment: Assessment, state: StateBatch) -> Floats:
        """One value for each world, NaN where it is unknown."""
        return assessment.read(self._of_body) if self._of_body else state.field(self._path)


class Condition:
    """The `when` of an event: a test of a field's true value, or of a count of calls."""

    def __init__(self, test: Comparison, table: ToolTable, worlds: int) -> None:
        self._test = test
        self._calls = None
        if test.field.startswith(_CALLS) and test.field not in table.model.fields:
            tools = tools_named(table, [test.field.removeprefix(_CALLS)])
            self._calls = CallCounter.matching(tools, worlds)
        else:
            self._field = FieldReader(test.field, table.model)

    def met(self, step: Step) -> Mask:
        """For each world. It must be shown every step, in order."""
        if self._calls:
            self._calls.add(step.ended)
            values: Floats = self._calls.total.astype(np.float64)
        else:
            values = self._field.read(step.actual, step.state)
        return compare(values, self._test.op, self._test.value)
