"""A rig with one Reachy, run on a thread while a test plays the operator."""

import json
import subprocess
import sys
import threading
from contextlib import contextmanager

import numpy as np

from maxim.backends.protocol import Commands
from maxim.backends.reachy.backend import ReachyBackend
from maxim.backends.reachy.spec import ReachySpec
from maxim.body.compiler import load_model
from maxim.draws import Draws
from maxim.loop.engine import Engine
from maxim.outcomes import OUTCOMES
from maxim.rigs.loading import load_rig
from maxim.runtime.clock import WallClock
from maxim.runtime.factory import rig_runner
from maxim.runtime.safety import SafetyPolicy
from maxim.runtime.supervisor import Supervisor
from tests.support import until

RIGHT = {"reachy_reach_right", "reachy_move_right", "reachy_open_right", "reachy_close_right"}


def rig(port, body="reachy2", host="127.0.0.1", max_age=1.0, load_unit=None, **keys):
    device = {"kind": "reachy", "host": host, "port": port, "max_age": max_age}
    if load_unit:
        device["load_unit"] = load_unit
    return load_rig({"body": body, "devices": [device], "watchdog": 10, **keys})


def variant(base="reachy2", **modulators):
    return {"component": {"name": "variant", "extends": base}, "entity": {"modulators": modulators}}


@contextmanager
def connected(backend, model):
    """Bound and connected as a runner would have it, but with no loop that reads it."""
    engine = Engine(model, backend, Draws(0))
    with Supervisor(engine, SafetyPolicy(), WallClock(engine.dt)).connected():
        yield backend


@contextmanager
def ungated(twin, body="reachy2", **keys):
    """Calls go straight to the backend, so that its own checks are what is tested."""
    model = load_model(body)
    backend = ReachyBackend(ReachySpec(host="127.0.0.1", port=twin.port, **keys))

    def call(tool, **args):
        affordance = model.affordance(f"reachy_{tool}")
        args = {name: param.default for name, param in affordance.params.items()} | args
        commands = Commands(model, np.array([0]), np.array([affordance.index]), lambda _: args)
        endings = backend.write(0.0, commands) or until(lambda: backend.read(0.0).endings)
        return OUTCOMES[endings.outcomes[0]], endings.reasons[0]

    call.backend = backend
    with connected(backend, model):
        backend.activate()
        yield call


@contextmanager
def switches(twin):
    """Another program's hand on the torque switches: `switch("r_shoulder", on=False)`."""
    import grpc
    from reachy2_sdk_api import orbita2d_pb2, orbita2d_pb2_grpc

    def switch(actuator, on):
        command = {"id": {"name": actuator}, "compliant": {"value": not on}}
        request = orbita2d_pb2.Orbita2dsCommand(cmd=[command])
        orbita2d_pb2_grpc.Orbita2dServiceStub(channel).SendCommand(request, timeout=10)

    with grpc.insecure_channel(f"127.0.0.1:{twin.port}") as channel:
        yield switch


def clear_faults(twin):
    """What `maxim clear` does."""
    return ReachyBackend(ReachySpec(host="127.0.0.1", port=twin.port)).clear_faults()


class Operator:
    def __init__(self, runner):
        self.runner = runner
        self.engine = runner.engine
        self.results = []
        self.offers = []  # (time, tools)
        self.readings = []
        self.states = []

    def observe(self, step):
        self.results += [ended.result(i) for ended in step.ended for i in range(len(ended.tools))]
        tools = {a.tool for a in self.engine.model.affordances if step.percepts.offered[a.index, 0]}
        self.readings.append(step.reading)
        self.states.append(step.percepts.state.of(0))
        self.offers.append((step.percepts.time, tools))

    @property
    def offered(self):
        return self.offers[-1][1]

    @property
    def reading(self):
        return self.readings[-1]

    @property
    def state(self):
        return self.states[-1]

    def value(self, path):
        return self.reading.measurements[path].value

    def ticks(self, count):
        last = len(self.offers) + count
        until(lambda: len(self.offers) >= last)

    def ending(self, tool):
        result = until(lambda: next((r for r in self.results if r.tool == f"reachy_{tool}"), None))
        self.results.remove(result)
        return result.outcome, result.reason

    def start(self, tool, **args):
        self.runner.requests.call(f"reachy_{tool}", args)

    def call(self, tool, **args):
        self.start(tool, **args)
        return self.ending(tool)

    def raise_right_arm(self, twin, by=0.25):
        """Returns in mid-motion, once the elbow has bent by so many radians."""
        self.start("move_right", elbow_pitch=-2.2)
        until(lambda: twin.positions()["r_elbow_pitch"] < -by)


@contextmanager
def operating(loaded, activate=True, park=False):
    operator, errors = Operator(rig_runner(loaded, activate=activate)), []

    def run():
        try:
            operator.runner.observers.append(operator)
            operator.runner.run()
        except BaseException as error:
            errors.append(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        until(lambda: operator.offers or errors)
        if not errors:
            yield operator
    finally:
        if not park:
            operator.runner.supervisor.stop()
        operator.runner.finish()
        thread.join(40)
    assert not thread.is_alive()
    if errors:
        raise errors[0]


@contextmanager
def twin_process():
    command = [sys.executable, "-m", "maxim", "twin", "--port", "0", "--control", "--kinematic"]
    command.append("--vendor")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        yield server, json.loads(server.stdout.readline())["port"]


def sent(twin, name):
    return sum(call == name for _, call in twin.calls)


def stands_still(twin, operator, joint="r_elbow_pitch"):
    operator.ticks(5)
    before = twin.positions()[joint]
    operator.ticks(10)
    return abs(twin.positions()[joint] - before) < 0.01
