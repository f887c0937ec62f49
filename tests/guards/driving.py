"""Guards with a clock that the test moves."""

from maxim.guards.guard import Guards
from maxim.guards.records import Call
from maxim.guards.settings import Settings


class Driver:
    def __init__(self, folder=None, mode="advisory", **settings):
        self.now = 1000.0
        chosen = Settings(mode=mode, **settings)
        self.guards = (
            Guards.in_folder(folder, self.clock, chosen)
            if folder
            else Guards.in_process(chosen, self.clock)
        )

    def clock(self):
        return self.now

    def after(self, seconds):
        self.now += seconds
        return self

    @property
    def status(self):
        status = self.guards.status()
        assert self.guards.problem is None
        return status

    def call(self, tool="move", module=None, ok=True, kind="action", channel="mcp", session=""):
        verdict = self.guards.record(Call(tool, kind, module, ok), session, channel=channel)
        assert self.guards.problem is None
        return verdict

    def score(self, target):
        """Sets the score, with updates enough for the level to follow."""
        for _ in range(4):
            self.guards.signal("test", target - self.status.score, "")
        return self
