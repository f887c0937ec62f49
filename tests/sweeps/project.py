import os
import subprocess
import sys
import time
from pathlib import Path

import yaml

# It notes each worker's pid, and misbehaves at a damaged arm if a file of that name exists.
AGENT = """
import os, random, signal, time
from pathlib import Path
from habits import FAVOURITE

HERE = Path({here!r})

def decide(percept):
    names = [tool.name for tool in percept.tools]
    if percept.tick == 0:
        (HERE / f"pid-{{os.getpid()}}").touch()
    if "robot_reach_right" not in names:
        if (HERE / "raise").exists():
            raise ValueError("ouch")
        if (HERE / "die").exists():
            os.kill(os.getpid(), signal.SIGKILL)
        try:
            (HERE / "stall").rename(HERE / "stalled")  # so only one worker does
        except FileNotFoundError:
            pass
        else:
            while (HERE / "stalled").exists():
                time.sleep(0.05)
    return random.choice([FAVOURITE, "robot_grip_right", "wait"])
"""


class Project:
    """A scenario with an agent in two modules, and a body that extends the library's."""

    arguments = (
        *("sweep", "sim.yaml", "--allow-code", "--part=left_arm,right_arm"),
        *("--severity=0.5,0.8", "--onset=4", "--seeds=3"),
    )

    def __init__(self, folder):
        self.folder = folder
        self.started = []
        self.write("agent.py", AGENT.format(here=str(folder)))
        self.write("habits.py", "FAVOURITE = 'robot_grip_left'\n")
        self.write("body.yaml", "component: {extends: two_arm}\nentity: {name: robot}\n")
        agent = {"kind": "python", "decide": "agent:decide"}
        self.write("sim.yaml", yaml.safe_dump({"body": "body.yaml", "ticks": 20, "agent": agent}))

    def write(self, name, text=""):
        (self.folder / name).write_text(text)

    def read(self, name):
        return (self.folder / name).read_bytes()

    def start(self, *arguments):
        process = subprocess.Popen(
            [sys.executable, "-m", "maxim", *self.arguments, *arguments],
            cwd=self.folder,
            env=os.environ | {"SWEEP_TEST": str(self.folder)},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.started.append(process)
        return process

    def run(self, *arguments):
        process = self.start(*arguments)
        out, err = process.communicate(timeout=120)
        return process.returncode, out, err

    def wait_until(self, condition):
        deadline = time.monotonic() + 90
        while not condition():
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.05)

    def alive(self):
        """The command lines of all that descends from the commands started here."""
        workers = {path.name.removeprefix("pid-") for path in self.folder.glob("pid-*")}
        mark = f"SWEEP_TEST={self.folder}\0".encode()
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            try:
                command = (process / "cmdline").read_bytes()  # a zombie has none
                if command and (
                    process.name in workers or mark in (process / "environ").read_bytes()
                ):
                    found.append(command.decode(errors="replace").replace("\0", " "))
            except OSError:
                continue
        return found
