"""`--memory` for the commands that run in real time."""

from collections.abc import Iterable, Sequence

from maxim.api.outputs import remember
from maxim.cli.streams import say
from maxim.errors import MaximError
from maxim.recording.folders import Place
from maxim.runtime.runner import Runner


def recall(
    runner: Runner,
    memory: Place,
    replaced: Sequence[str],
    out: Place,
    spare: Iterable[Place] = (),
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
