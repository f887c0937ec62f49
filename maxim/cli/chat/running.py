"""One chat from start to end, and its exit status."""

import os
import sys
from contextlib import closing
from pathlib import Path

from maxim.cli.chat.desk import ChatDesk
from maxim.cli.chat.transcript import Transcript
from maxim.cli.ending import device_errors, failure_status, recorded, warn_of
from maxim.cli.streams import say
from maxim.errors import DeviceError, MaximError
from maxim.interop.chat import CHANNEL, Chat
from maxim.loop.records import Observer
from maxim.reasoning.conversation import ConversationLog, load_context
from maxim.reasoning.metered import MeteredEngine
from maxim.report.log_file import REPORT_NAME
from maxim.rigs.live import LiveBody
from maxim.rigs.realtime import BY_OPERATOR
from maxim.scenarios.result import RunResult


def converse(
    body: LiveBody,
    engine: MeteredEngine,
    log: Path,
    *,
    thread: str | None,
    most_calls: int,
    out: str | None,
    overwrite: bool,
) -> int:
    session, transcript = body.session, Transcript(body, sys.stdout)
    if os.path.exists(log) and log.is_fifo():  # noqa: PTH110 (never raises)
        raise MaximError(f"{log}: the conversation log must be a file.")  # or reading would hang
    conversation = ConversationLog(log)
    conversation.check()  # now, rather than when the first reply has been paid for
    resumed = bool(load_context(log, CHANNEL, thread).turns)
    chat = Chat(body, engine, conversation, transcript, thread=thread, most_calls=most_calls)
    desk = ChatDesk(body, chat, transcript)
    warn_of(session.scenario.warnings)
    transcript.tell(f"Talking to {body.name}, through {engine.settings.model_for(engine.rung())}.")
    transcript.tell(f"{'Resuming from' if resumed else 'Logging to'} {log}")
    if not session.activated:
        transcript.notice("INACTIVE: nothing is powered or moved without --activate.")
    elif session.hardware:
        transcript.notice("ACTIVE: the model can move the robot.")
    if desk.has_keyboard:
        transcript.tell("Esc stops. Type a message, or /help for commands.")

    def run(observers: list[Observer]) -> RunResult:
        prompt = desk.prompt if desk.has_keyboard else None
        with transcript.showing(prompt), closing(chat), desk.listening():
            return body.run(desk.serve, [transcript, *observers])

    try:
        recorded(session, run, out, overwrite)
        if out is not None:
            say("report", str(Path(out, REPORT_NAME)))
    finally:
        warn_of(session.notes)  # whatever went wrong, an arm may still be powered
    for error in filter(None, [*device_errors(session), desk.bad_line]):
        say("error", error)
    if status := failure_status(session, BY_OPERATOR):
        return status
    if chat.failed:
        return DeviceError.exit_status
    return MaximError.exit_status if desk.bad_line else 0
