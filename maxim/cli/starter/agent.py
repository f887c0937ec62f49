"""An agent of your own. sims/avoidance.yaml names it, and each run makes a new one."""

import random

import maxim

LEARNING_RATE = 0.5  # set it to 0, and pytest goes red


class Wary:
    """Picks tools at random, but seldom those that have hurt."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)  # all randomness comes from the seed, so a run replays
        self.fear: dict[str, float] = {}

    def decide(self, percept: maxim.Percept) -> maxim.Tool | None:
        # Sensing and waiting go through no part.
        tools = [tool for tool in percept.tools if tool.through and tool.name not in percept.busy]
        if not tools:
            return None  # wait
        weights = [0.01 ** self.fear.get(tool.name, 0) for tool in tools]
        return self.random.choices(tools, weights)[0]

    def learn(self, feedback: maxim.Feedback) -> None:
        if feedback.relief:  # something has healed, so try everything again
            self.fear.clear()
        for result in feedback.results:
            fear = self.fear.get(result.tool, 0)
            self.fear[result.tool] = fear + LEARNING_RATE * (result.pain - fear)
