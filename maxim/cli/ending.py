"""What drive, sense, chat and mcp share: recording the run, and saying how it ended."""

from collections.abc import Callable, Iterable, Sequence

from maxim.api.outputs import open_outputs
from maxim.cli.streams import say
from maxim.loop.records import Observer
from maxim.runtime.result import RunResult
from maxim.runtime.runner import Runner


def recorded(
    runner: Runner, run: Callable[[Sequence[Observer]], RunResult], out: str | None, overwrite: bool
) -> RunResult:
    """Call `run` with the recorders that fill `out`, if there is one."""
    with open_outputs(runner, out=out, overwrite=overwrite) as outputs:
        return outputs.finish(run(outputs.recorders))


def warn_of(messages: Iterable[str]) -> None:
    for message in messages:
        say("warning", message)
