"""`--memory` for the commands that run in real time."""

from collections.abc import Iterable, Sequence

from maxim.api.outputs import remember
from maxim.cli.streams import say
from maxim.errors import MaximError
from maxim.recording.folders import OptionalPath
from maxim.runtime.runner import Runner


def recall(
    runner: Runner,
    memory: OptionalPath,
    replaced: Sequence[str],
    out: OptionalPath,
    spare: Iterable[OptionalPath] = (),
) -> None:
    """Before anything is connected, so that a bad store is refused first."""
    remember(runner, memory, replaced, out, spare)
    if runner.memory:
        say("note", runner.memory.use.recalled_sentence())


def tell_written(runner: Runner) -> int:
    """After the run. Returns the exit status that its memory calls for."""
    if runner.memory is None:
        return 0
    use = runner.memory.use
    say("note", use.written_sentence())
    if use.error:
        say("error", use.error)
    return MaximError.exit_status if use.error else 0
