"""What a command says about its language model, before it runs and afterwards."""

from pathlib import Path

from rich.text import Text

from maxim.agents.llm.maker import LlmMaker
from maxim.agents.llm.recording import CALLS_NAME
from maxim.agents.llm.usage import ModelUse
from maxim.cli.views.style import Terminal, counted, text


def announce_requests(llm: LlmMaker | None, most: int) -> None:
    if llm and not llm.line.tape:
        llm.line.connect()
        Terminal(stderr=True).print(f"This may make up to {counted(most, 'request')} to the model.")


def show_model(terminal: Terminal, used: ModelUse | None) -> None:
    if used:
        terminal.heading("Model")
        terminal.hang(Text(), text(used.summary()))
        if trouble := used.trouble():
            terminal.hang(Text(), text(trouble, "bold red" if used.failed else "yellow"))


def show_recording(terminal: Terminal, out: str) -> None:
    if (path := Path(out, CALLS_NAME)).exists():
        terminal.path("Calls", str(path))
