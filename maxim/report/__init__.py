"""What people and CI servers read of a run: its page, its video and its test cases."""

import os
from pathlib import Path

__all__ = ["write_report"]


def write_report(folder: str | os.PathLike[str]) -> Path:
    """Build `report.html` from the `events.jsonl` in a folder, and return its path.

    Raises:
        MaximError: If the log is missing or damaged, or the page cannot be written.
    """
    # Imported here because Matplotlib and Jinja take longer to load than most runs take.
    from maxim.report.page import write_page

    return Path(write_page(Path(folder)).report)
