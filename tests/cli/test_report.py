import base64
from pathlib import Path

import pytest
from PIL import Image


@pytest.fixture
def folder(cli, scenario):
    cli("run", scenario(), "--out", "here")
    return Path("here")


def test_the_page_is_rebuilt_as_it_was(cli, folder):
    page = (folder / "report.html").read_bytes()
    (folder / "report.html").unlink()
    ran = cli("report", "here/events.jsonl")
    assert (ran.status, ran.out) == (0, f"Report: {folder / 'report.html'}\n")
    assert (folder / "report.html").read_bytes() == page


def test_a_log_cut_by_a_crash_gives_a_page_with_its_video(cli, folder):
    log = (folder / "events.jsonl").read_bytes()
    (folder / "events.jsonl").write_bytes(log[: log.index(b'"tick":12')])
    Image.new("RGB", (8, 8)).save(folder / "video.webp")
    assert "cut short after 12 ticks" in cli("report", "here").out
    assert cli("report", "here", "--json").json == {
        "report": str(folder / "report.html"),
        "video": str(folder / "video.webp"),
        "status": "cut_short",
        "ticks": 12,
        "passed": None,
    }
    video = base64.b64encode((folder / "video.webp").read_bytes())
    assert video in (folder / "report.html").read_bytes()


def test_a_damaged_video_is_left_out(cli, folder):
    (folder / "video.webp").write_bytes(b"RIFF")
    assert cli("report", "here", "--json").json["video"] is None
    assert b"is damaged, so it is left out" in (folder / "report.html").read_bytes()


def test_a_folder_without_a_log_is_one_error(cli):
    ran = cli("report", "nowhere")
    assert (ran.status, ran.err.count("\n")) == (2, 1)
    assert "events.jsonl: cannot be read" in ran.err
