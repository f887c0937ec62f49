"""The example device, installed as a package of its own beside Maxim."""

import json
import shutil
import subprocess
import time
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples/turntable"
CHECK = "import maxim.testing as t, turntable; t.check_backend(turntable.Turntable, 'body', dt=.02)"


def test_it_passes_the_check_and_is_stopped_recorded_and_replayed(programs, tmp_path):
    site, work = tmp_path / "site", tmp_path / "work"
    work.mkdir()
    for file in EXAMPLE.glob("*.yaml"):
        shutil.copy(file, work)
    subprocess.run([programs / "pip", "install", "--quiet", "--target", site, EXAMPLE], check=True)
    place = {"cwd": work, "env": {"PYTHONPATH": str(site), "MAXIM_HOME": str(tmp_path / "home")}}
    subprocess.run([programs / "python", "-c", CHECK], check=True, timeout=120, **place)

    drive = [programs / "maxim", "drive", "rig.yaml", "--activate", "--json", "--out", "run"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(drive, **pipes, **place) as driving:
        print("turn angle=30", file=driving.stdin, flush=True)
        log, deadline = work / "run/events.jsonl", time.monotonic() + 60
        while not (log.exists() and "CALL_STARTED" in log.read_text()):
            assert time.monotonic() < deadline
            time.sleep(0.02)
        result = json.loads(driving.communicate("stop\n", timeout=60)[0])
    assert driving.returncode == 0 and result["calls"]["table_turn"]["cancelled"] == 1
    assert "Left powered and holding: motor" in result["notes"][-1]

    last = {"at": result["ticks"] - 1, "field": "joint.spindle.position", "min": 0.05, "max": 29}
    with (work / "run/replay.yaml").open("a") as scenario:
        print(f"  - {json.dumps(last)}", file=scenario)
    subprocess.run([programs / "maxim", "run", "run/replay.yaml"], check=True, timeout=120, **place)
