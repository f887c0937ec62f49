"""Writing a file so that a crash or a full disk leaves the old one, and never half of the new."""

import os
import stat
import time
from contextlib import suppress
from pathlib import Path

from maxim.errors import MaximError

WRITE_ADVICE = "Check the free space and the permissions, or choose another place."
# Windows refuses to replace a file for as long as another process is reading it.
_RETRIES, _PAUSE = (20 if os.name == "nt" else 0), 0.005


def write_atomically(path: Path, data: bytes, *, durable: bool = True) -> None:
    """Replace a file's content in one step.

    Args:
        path: Missing folders are made. A link is followed, and a device or pipe is written to.
        data: The whole new content.
        durable: Whether to wait for the disk. If not, a power cut may leave the file empty.

    Raises:
        MaximError: It cannot be written. The old content is then kept.
    """
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(data)
        else:
            _replace(Path(os.path.realpath(path)), data, durable)
    except OSError as error:
        raise write_error(path, error) from error


def write_error(path: Path, error: OSError, advice: str = WRITE_ADVICE) -> MaximError:
    """The error for a file that cannot be written, which ends with `advice`."""
    return MaximError(f"{path}: cannot write here: {error.strerror or error}. {advice}")


def _replace(path: Path, data: bytes, durable: bool) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.urandom(8).hex()}.part")
    try:
        with draft.open("xb") as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        with suppress(OSError):
            draft.chmod(stat.S_IMODE(path.stat().st_mode))
        _move(draft, path)
    finally:
        with suppress(OSError):
            draft.unlink(missing_ok=True)


def _move(draft: Path, path: Path) -> None:
    for _ in range(_RETRIES):
        with suppress(PermissionError):
            draft.replace(path)
            return
        time.sleep(_PAUSE)
    draft.replace(path)
