"""Standard output for a view's own thread, which may block on it without holding up others."""

import io
import os
from contextlib import suppress
from typing import TextIO

from rich.console import Console


class Outlet:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        probe = Console(file=stream)
        self._colours = probe.color_system
        self.live = stream.isatty() and not (probe.is_dumb_terminal or probe.legacy_windows)

    def open(self) -> None:
        self._stream.flush()
        # Our own, since PyBullet's prints are silenced by diverting the stream's for a moment.
        self._descriptor = os.dup(self._stream.fileno())

    def close(self) -> None:
        with suppress(OSError):
            os.close(self._descriptor)

    def size(self) -> tuple[int, int]:
        """Columns and rows. The last column stays empty, since terminals differ there."""
        columns, rows = os.get_terminal_size(self._descriptor)
        return (columns or 80) - 1, rows or 24

    def console(self, drawn: io.StringIO, width: int | None = None) -> Console:
        """One that draws into `drawn` as it would on this terminal."""
        return Console(
            file=drawn,
            width=width,
            force_terminal=self.live,
            color_system=self._colours,  # type: ignore[arg-type]
        )

    def write(self, content: str) -> None:
        # Past the stream's buffer, whose lock a blocked write would hold against everyone.
        data = content.encode(self._stream.encoding or "utf-8", "replace")
        while data:
            data = data[os.write(self._descriptor, data) :]
