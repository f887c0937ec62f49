"""Event logs and imported robots of version 1 still open."""

import shutil
from pathlib import Path

import pytest

import maxim
from maxim.report import write_report
from maxim.report.log_reader import read_log

SAMPLES = Path(__file__).parent / "samples/v1"


@pytest.fixture
def log(tmp_path):
    return Path(shutil.copy(SAMPLES / "events.jsonl", tmp_path))


def test_an_event_log_opens(log):
    run = read_log(log)
    history = run.histories[0]
    assert (run.header.body, run.status, run.axis.ticks) == ("two_arm", "finished", 12)
    assert history.totals["robot_reach_left"]["refused"] == 1
    assert [tick for tick, _ in history.offers] == [0, 3, 6, 9]
    assert history.readings["left_arm.temperature"].highest == 72
    page = write_report(log.parent).read_text(encoding="utf-8")
    assert "1 of 1 expectations met" in page and "left_arm takes 0.7 blunt damage" in page


def test_a_newer_event_log_is_refused_and_its_report_kept(log):
    log.write_text(log.read_text().replace('"version":1', '"version":2'))
    (page := log.with_name("report.html")).write_text("by a newer Maxim")
    with pytest.raises(maxim.MaximError, match=r"version 2.*Upgrade"):
        write_report(log.parent)
    assert page.read_text() == "by a newer Maxim"


def test_an_imported_robot_still_meets_its_starter_scenario(tmp_path):
    folder = shutil.copytree(SAMPLES / "imported", tmp_path / "my robot")
    result = maxim.run(folder / "bench_damage.yaml")
    assert (result.body, result.passed, len(result.expectations)) == ("bench", True, 7)


def test_a_line_in_another_encoding_is_named(log):
    log.write_bytes(log.read_bytes().replace(b'"type":"blunt"', b'"type":"bl\xfcnt"'))
    with pytest.raises(maxim.MaximError, match=r"events.jsonl:\d+: .* not UTF-8"):
        read_log(log)
