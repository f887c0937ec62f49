"""What `maxim drive` and `maxim sense` leave on the terminal."""

from pathlib import Path

from maxim.cli.driving import Ending
from maxim.cli.ending import warn_of
from maxim.cli.live.frame import part_rows
from maxim.cli.streams import say, write_json
from maxim.cli.views.model import show_model, show_recording
from maxim.cli.views.run import show_calls, show_guards, show_memory, show_verdicts
from maxim.cli.views.style import Terminal
from maxim.recording.log_file import LOG_NAME, REPORT_NAME
from maxim.recording.replay_scenario import SCENARIO_NAME


def conclude(ending: Ending, as_json: bool) -> int:
    """Returns the exit status."""
    try:
        if as_json:
            write_json(ending.summary)
        else:
            _show(ending)
    finally:
        warn_of(ending.notes)  # last, so that what is left powered does not scroll away
        for error in ending.errors:
            say("error", error)
    return ending.status


def _show(ending: Ending) -> None:
    terminal, result = Terminal(outlive_reader=True), ending.result
    for margin, line in part_rows(ending.last, tools="none"):
        terminal.hang(margin, line)
    show_calls(terminal, result)
    show_guards(terminal, result)
    show_memory(terminal, result)
    if result.expectations:
        show_verdicts(terminal, result)
    else:
        show_model(terminal, result.llm)
    if result.out is not None:
        terminal.path("Report", str(Path(result.out, REPORT_NAME)))
        terminal.path("Log", str(Path(result.out, LOG_NAME)))
        terminal.path("Replay", str(Path(result.out, SCENARIO_NAME)))
        show_recording(terminal, result.out)
