"""A one-joint device. It only pretends to have a motor: put your SDK's calls in their places."""

import threading

from maxim.backends import Device, Ending, Endings, Measurement, Reading


class Turntable(Device):
    label = "the turntable"

    def __init__(self, top_speed=5.0):  # the rig file's keys arrive here
        self.top_speed = top_speed  # rad/s
        self.angle, self.celsius = 0.0, 25.0
        self.active, self.powered, self.command = False, False, None
        self.lock = threading.Lock()  # `halt` may come from any thread

    def bind(self, binding):
        self.dt = binding.dt
        return ["motor.temperature"]

    def connect(self):
        """Open the port here, and start a thread that keeps the latest readings."""

    def activate(self):
        self.active = self.powered = True

    def read(self, now):
        return Reading({"motor.temperature": Measurement(self.celsius, now)})

    def state_fields(self):
        return ["joint.spindle.position"]

    def read_state(self, worlds):
        return {"joint.spindle.position": self.angle}

    def write(self, now, commands):
        with self.lock:
            if not self.active:
                return Endings.of(Ending(each, "refused", "inactive") for each in commands)
            for command in commands:
                self.command = command
            return self.turn() if self.command else None

    def turn(self):
        """One tick of the motion. Returns its ending, once it has one."""
        motion = self.command.motion  # {"kind": "move_joints", "to": {"spindle": 2.0}, ...}
        gap = motion["to"]["spindle"] - self.angle
        most = motion["speed"] * self.top_speed * self.dt
        self.angle += max(-most, min(gap, most))
        self.celsius += self.dt
        if abs(gap) > most:
            return None
        ended, self.command = self.command, None
        return Endings.of([Ending(ended, "done")])

    def cancel(self, world, affordance):
        with self.lock:
            self.command = None

    def halt(self):
        with self.lock:
            self.active, self.command = False, None

    def park(self, unfit):
        if "motor" in unfit:
            return ["The motor is left powered."]
        self.powered = False
        return []

    def holding(self):
        return ["motor"] if self.powered else []

    def close(self):
        self.halt()
