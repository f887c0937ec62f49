"""Shell completion."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from maxim.cli import main

IN_BASH = """
set -e
maxim --install-completion
source ~/.bashrc
COMP_WORDS=(maxim experiment --json injury_r); COMP_CWORD=3
$(complete -p maxim | sed -E 's/.*-F ([^ ]+).*/\\1/') maxim
echo "offered: ${COMPREPLY[*]}"
"""


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_it_installs_itself_and_works_in_bash(tmp_path):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.defpath])
    done = subprocess.run(
        ["bash", "--norc", "-c", IN_BASH],
        env={"HOME": str(tmp_path), "PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.stdout.endswith("offered: injury_repair\n"), done.stdout + done.stderr


@pytest.fixture
def offered(monkeypatch, capfd):
    def ask(shell, line):
        words = line.split(" ")
        monkeypatch.setattr(sys, "argv", ["maxim"])
        for name, value in {
            "_MAXIM_COMPLETE": f"complete_{shell}",
            "COMP_WORDS": line,
            "COMP_CWORD": str(len(words) - 1),
            "_TYPER_COMPLETE_ARGS": line,
            "_TYPER_COMPLETE_FISH_ACTION": "get-args",
            "_TYPER_COMPLETE_WORD_TO_COMPLETE": words[-1],
        }.items():
            monkeypatch.setenv(name, value)
        with pytest.raises(SystemExit):
            main()
        return capfd.readouterr().out

    return ask


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish", "powershell"])
def test_commands_flags_and_library_names_are_offered(offered, shell):
    assert "experiment" in offered(shell, "maxim exp")
    assert "--save-baseline" in offered(shell, "maxim experiment --sa")
    assert "two_arm" in offered(shell, "maxim sweep tw")
    assert "arduino" in offered(shell, "maxim sense ar")


def test_a_library_name_does_not_hide_paths(offered):
    Path("sims").mkdir()
    for name in ("stall.yaml", "s.txt", "s$(x).yaml"):
        Path(name).touch()
    assert offered("bash", "maxim experiment s").split() == ["sims/", "stall.yaml", "sudden_injury"]
    assert offered("bash", "maxim experiment sims/").split() == []  # left to the shell
