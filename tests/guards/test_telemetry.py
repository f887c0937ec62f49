import json

import pytest

from maxim.errors import MaximError
from maxim.guards import constants
from maxim.guards.stats import stats
from tests.guards.driving import Driver


def logged(folder, name):
    events = map(json.loads, (folder / "panic.jsonl").read_text().splitlines())
    return [event for event in events if event["event"] == name]


def test_a_score_change_carries_its_evidence(tmp_path):
    driver = Driver(tmp_path, mode="observe")
    for _ in range(3):
        driver.call(ok=False)
    (event,) = logged(tmp_path, "score")
    assert (event["version"], event["time"], event["before"], event["after"]) == (1, 1000, 0, 12)
    burst = {"name": "retry_burst", "delta": 15, "evidence": "3 of 3 failed, entropy 0.00"}
    assert burst in event["triggers"]


def test_stats(tmp_path):
    driver = Driver(tmp_path, progress_gate=False, loads={"heavy": 8}).score(60)
    driver.guards.check("Bash")
    driver.call()  # 57, which is under 20 after 444 s
    driver.after(1000).guards.note("poll")
    with (tmp_path / "panic.jsonl").open("a") as file:
        file.write('[]\n{"version": 1, "eve')
    for _ in range(4):
        driver.guards.orient()
    for _ in range(11):  # depth 2 holds level 1 until the state expires
        driver.call("heavy")
    driver.after(1800).guards.check("Bash")
    assert stats(tmp_path)._asdict() == {
        "episodes": 2,
        "recovered": 1,
        "still_open": 0,
        "mean_recovery_time": pytest.approx(444),
        "failed_recovery_rate": 0.5,
        "peak_level": 2,
        "interventions": {"hook": 1, "mcp": 1},
        "blocks": 0,
        "orient_follow_rate": 0,
        "orients": 4,
        "orient_spam": 2,
        "triggers": {"test": 1, "calm": 1, "decay": 1},
        "paralysis": 0,
        "polls": 1,
        "skipped_lines": 2,
    }


def test_an_open_episode_has_not_failed(tmp_path):
    driver = Driver(tmp_path).score(35)
    assert (stats(tmp_path).still_open, stats(tmp_path).failed_recovery_rate) == (1, None)
    driver.score(0).score(35)
    assert (stats(tmp_path).episodes, stats(tmp_path).failed_recovery_rate) == (2, 0)


def test_no_telemetry_and_newer_telemetry(tmp_path):
    assert stats(tmp_path / "none").mean_recovery_time is None
    (tmp_path / "panic.jsonl").write_text('{"version": 2}\n')
    with pytest.raises(MaximError, match="newer Maxim"):
        stats(tmp_path)


def test_rotation_keeps_five_and_stats_read_them(tmp_path, monkeypatch):
    guards = Driver(tmp_path).guards
    guards.note("poll", n=0)
    monkeypatch.setattr(constants, "TELEMETRY_BYTES", 2 * (tmp_path / "panic.jsonl").stat().st_size)
    for n in range(1, 13):
        guards.note("poll", n=n % 10)
    assert len(list(tmp_path.glob("panic.jsonl.*"))) == 5
    assert '"n": 2' in (tmp_path / "panic.jsonl.5").read_text()
    assert stats(tmp_path).polls == 11
