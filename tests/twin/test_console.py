"""`maxim twin` as a process."""

import json
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest

from maxim.errors import MaximError

pytest.importorskip("pybullet")
pytest.importorskip("reachy2_sdk_api")

# With the SDK and OpenCV made impossible to import, as on a machine without libGL.
MAXIM = (
    "import runpy, sys; sys.modules.update(cv2=None, reachy2_sdk=None);"
    "runpy.run_module('maxim', run_name='__main__')"
)


@contextmanager
def twin(*options):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [sys.executable, "-c", MAXIM, "twin", *options]
    with subprocess.Popen(command, text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def test_under_control_it_answers_each_line_and_ends_with_its_input():
    with twin("--control", "--kinematic") as process:
        port = json.loads(process.stdout.readline())["port"]
        socket.create_connection(("127.0.0.1", port)).close()
        out, errors = process.communicate('{"link": "freeze"}\n{oops\n{"repair": "leg"}', 60)
    good, broken, wrong = map(json.loads, out.splitlines())
    assert good == {"ok": True} and "not JSON" in broken["error"] and "leg" in wrong["error"]
    assert (process.returncode, errors) == (0, "")


@pytest.mark.skipif(sys.platform == "win32", reason="it has no SIGTERM to catch")
def test_it_says_when_it_is_ready_and_stops_cleanly_on_a_signal(capfd):
    from maxim.twin import Twin
    from maxim.twin.console import serve

    said, handler = [], signal.getsignal(signal.SIGTERM)

    def hear(line):
        said.append(line)
        signal.raise_signal(signal.SIGTERM)

    serve(served := Twin(kinematic=True), False, hear)
    (line,) = said
    assert f"ready on 127.0.0.1:{served.port}" in line
    assert signal.getsignal(signal.SIGTERM) is handler
    assert capfd.readouterr() == ("", "")
    with pytest.raises(MaximError, match="not running"):
        served.check()
