import json
import subprocess
from pathlib import Path

import pytest

FIND_PYTHON = Path(__file__).parents[2] / "scripts/find_python"


@pytest.mark.parametrize("version", ["3.11", "3.12", "3.13"])
def test_the_core_installs_from_a_git_url_and_works(version, install, tmp_path):
    python = subprocess.run([FIND_PYTHON, version], capture_output=True, text=True).stdout.strip()
    if not python:
        pytest.skip(f"Python {version} is not installed")
    program = install(python, "git") / "maxim"

    def maxim(*arguments, status=0):
        done = subprocess.run(
            [program, *arguments, "--json"],
            cwd=tmp_path,
            env={"MAXIM_HOME": str(tmp_path / "home"), "PYTHONWARNINGS": "default"},
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == status, done.stdout + done.stderr
        assert "Warning:" not in done.stderr
        return json.loads(done.stdout)

    assert maxim("run", "arm_damage", "--out", "run", "--memory", "memory.db")["passed"]
    assert "robot_reach_left" in (tmp_path / "run/report.html").read_text(encoding="utf-8")
    assert maxim("run", "llm_damage")["passed"]
    assert maxim("experiment", "injury_repair", "--out", "why")["verdicts"]["learned_avoidance"]
    checks = maxim("doctor", "--memory", "memory.db")["checks"]
    assert checks["memory_integrity"]["status"] == "pass"
    assert 'pip install "pybullet>=' in maxim("run", "panda_damage", status=2)["error"]
