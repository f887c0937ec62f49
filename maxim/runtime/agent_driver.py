"""Asking an agent for its calls: in the loop, or on a worker thread."""

import queue
import threading
from collections import deque
from dataclasses import replace

from maxim.agents.base import Agent
from maxim.loop.records import CallBatch, FeedbackBatch, PerceptBatch, ResultBatch

_FEEDBACK_KEPT = 1000


class AgentDriver:
    """Calls an agent in the loop, which waits for it."""

    def __init__(self, agent: Agent) -> None:
        self.agent = agent
        self.is_costly = agent.asks_model  # so it is not asked while its calls would be refused

    def decide(self, percepts: PerceptBatch) -> CallBatch | None:
        """The decision that is ready, if any. An error in the agent is raised here."""
        return self.agent.decide(percepts)

    def learn(self, feedback: FeedbackBatch) -> None:
        self.agent.learn(feedback)

    def discard(self) -> None:
        """Drop the decision in the making: what was chosen before a stop must not run after it."""

    def close(self) -> None:
        """Ask nothing more."""


class WorkerDriver(AgentDriver):
    """Calls an agent on a worker thread, so that sensing and stopping never wait for it.

    A decision is gated in the tick in which it arrives, however old its percept is by then.
    """

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self.is_costly = True
        self._questions: queue.SimpleQueue[PerceptBatch | None] = queue.SimpleQueue()
        self._answers: queue.SimpleQueue[CallBatch | BaseException | None] = queue.SimpleQueue()
        self._feedback: deque[FeedbackBatch] = deque(maxlen=_FEEDBACK_KEPT)
        self._thinking = False
        self._stale = False
        self._settled: ResultBatch | None = None
        agent.enter_real_time()
        # A daemon, since an agent that never returns must not keep the process alive.
        threading.Thread(target=self._think, name="maxim agent", daemon=True).start()

    def decide(self, percepts: PerceptBatch) -> CallBatch | None:
        self._settled = percepts.settled or self._settled
        if not self._thinking:
            question = replace(percepts, settled=self._settled)
            self._thinking, self._stale, self._settled = True, False, None
            self._questions.put(question)
            return None
        try:
            answer = self._answers.get_nowait()
        except queue.Empty:
            return None
        self._thinking = False
        if isinstance(answer, BaseException):
            raise answer
        if not self._stale:
            return answer
        if answer and answer.requests:
            self.agent.retract()  # the worker is idle until the next question
        return None

    def learn(self, feedback: FeedbackBatch) -> None:
        pain = feedback.pain
        if feedback.ended or pain.relief is not None or pain.damage is not None:
            self._feedback.append(feedback)

    def discard(self) -> None:
        self._stale = True

    def close(self) -> None:
        self._stale = True
        self._questions.put(None)

    def _think(self) -> None:
        for percepts in iter(self._questions.get, None):
            try:
                while self._feedback:
                    self.agent.learn(self._feedback.popleft())
                self._answers.put(None if self._stale else self.agent.decide(percepts))
            except BaseException as error:
                self._answers.put(error)


def driver_for(agent: Agent, *, real_time: bool, hardware: bool) -> AgentDriver:
    """Real time does not wait for a model, and hardware not for a user's code either."""
    may_block = agent.asks_model or (hardware and agent.runs_user_code)
    return WorkerDriver(agent) if real_time and may_block else AgentDriver(agent)
