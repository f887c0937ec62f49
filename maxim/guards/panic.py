"""One update of the panic state, at one moment. It touches no file and reads no clock."""

from typing import Any

from maxim.guards import advice, freshness, signals
from maxim.guards import constants as c
from maxim.guards.records import Call, GuardEvent, GuardStatus, GuardVerdict, Trigger, one_line
from maxim.guards.settings import Settings, bare_name, matches
from maxim.guards.state import PanicState


class PanicUpdate:
    """One change to a `PanicState`, which it first brings up to `now`, in seconds.

    Each public method changes the state in place.

    Attributes:
        events: The telemetry so far.
        worth_keeping: Whether the state has to be stored.
    """

    def __init__(self, state: PanicState, settings: Settings, now: float) -> None:
        self.state, self.settings, self.now = state, settings, now
        self.events: list[GuardEvent] = []
        self.worth_keeping = False  # decay alone is not: the next reader works it out again
        self._scoring = settings.mode != c.OFF
        self._advising = settings.mode in (c.ADVISORY, c.BLOCKING)
        self._catch_up()

    def call(self, call: Call, channel: str) -> GuardVerdict:
        if call.kind == "orient" and call.ok:
            return self.orient(channel)
        state = self.state
        self._touch()
        freshness.add_call(state, call, self.settings.load_of(call.tool), self.now)
        burst = signals.own_burst(state)
        if burst:
            freshness.add_burst(state)
        if not self._scoring:
            return self._verdict()
        triggers = signals.of_window(state, self._gate_open())
        if burst:
            triggers.append(burst)
        self._score(triggers)
        self._step()
        if not self._advising or channel == c.HOOK or state.level < c.RESPONSE_LEVEL:
            return self._verdict()
        self._advised("injection", channel, tool=call.tool)
        return self._verdict(advice.panic(state.level, channel, directive=False))

    def orient(self, channel: str) -> GuardVerdict:
        state, now = self.state, self.now
        self._touch()
        freshness.refresh(state, now)
        if not self._scoring:
            return self._verdict()
        chained = state.oriented_at is not None and now - state.oriented_at <= c.ORIENT_CHAIN
        state.chain = state.chain + 1 if chained else 1
        state.oriented_at = now
        delta = c.ORIENT_DELTAS[min(state.chain, len(c.ORIENT_DELTAS)) - 1]
        self._log("orient", channel=channel, chain=state.chain, delta=delta)
        for at, advised in state.unanswered:
            self._log("follow_up", channel=advised, oriented=True, after=now - at)
        state.unanswered, state.interventions = (), 0
        if delta and state.score:
            state.suppressed_at = now
        self._score([Trigger("orient", delta, f"number {state.chain} in its chain")])
        self._step()
        return self._verdict()

    def signal(self, trigger: Trigger) -> GuardVerdict:
        self._touch()
        if trigger.name == c.RETRY_BURST:
            freshness.add_burst(self.state)
        self._score([trigger])
        self._step()
        return self._verdict()

    def check(self, tool: str, blockable: bool) -> GuardVerdict:
        state = self.state
        if not self._advising or state.level < c.HOOK_LEVEL or bare_name(tool) == c.ORIENT:
            return self._verdict()
        last = state.intervened_at
        if last is not None and self.now - last < c.COOLDOWNS[state.level]:
            return self._verdict()
        directive = state.interventions >= c.DIRECTIVE_AFTER
        blockable = blockable and not matches(tool, c.NEVER_BLOCKED)
        block = blockable and self.settings.mode == c.BLOCKING and state.level >= c.BLOCK_LEVEL
        state.interventions += 1
        state.intervened_at = self.now
        self._advised("intervention", c.HOOK, tool=one_line(tool), directive=directive, block=block)
        text = advice.panic(state.level, c.HOOK, directive=directive, block=block)
        return self._verdict(text)._replace(block=block)

    def status(self) -> GuardStatus:
        state = self.state
        return GuardStatus(
            mode=self.settings.mode,
            score=state.score,
            level=state.level,
            freshness=freshness.grade(state),
            depth=state.depth,
            load=state.load,
            age=self.now - state.fresh_at,
            density=freshness.density(state),
            oscillation=freshness.oscillation(state),
            locality=freshness.locality(state),
            interventions=state.interventions,
            revision=state.revision,
        )

    def _catch_up(self) -> None:
        state, now = self.state, self.now
        if now < state.updated_at:  # no time has passed, and no cooldown grows longer
            state.shift(now - state.updated_at)
            self.worth_keeping = True
        self._decay()
        state.updated_at = now
        for at, channel in state.unanswered:
            if now - at > c.FOLLOW_UP:
                self._log("follow_up", channel=channel, oriented=False, after=None)
                state.unanswered = state.unanswered[1:]
        freshness.worsen(state, now)
        if now - state.active_at >= c.EXPIRY:
            self._set_level(0, "expired", state.active_at + c.EXPIRY)
            state.score, state.floor, state.interventions = 0.0, 0, 0
            state.window, state.module, state.intervened_at = (), None, None

    def _decay(self) -> None:
        """Each level is left when the score passed its edge, so recovery times are true."""
        state, rate = self.state, c.DECAY_PER_MINUTE / 60
        if not state.score and not state.level:
            return
        score, since = state.score, state.updated_at
        if self.now > since:
            idle = self.now - since
            self._score([Trigger("decay", -idle * rate, f"{idle:.1f} s")])
        at = max(state.active_at, since - (since - state.active_at) % c.IDLE_STEP)
        while state.level > state.floor and state.score < c.LEAVE[state.level]:
            edge = c.LEAVE[state.level]
            if score >= edge:
                at = max(at, since + (score - edge) / rate)
            else:  # an orient left the level above its score
                at += c.IDLE_STEP
                if at > self.now:
                    break
            self._set_level(state.level - 1, "decay", min(at, self.now))

    def _touch(self) -> None:
        self.state.active_at, self.worth_keeping = self.now, True

    def _gate_open(self) -> bool:
        return not self.settings.progress_gate or signals.without_progress(self.state)

    def _score(self, triggers: list[Trigger]) -> None:
        state, before = self.state, self.state.score
        if state.suppressed_at is not None and self.now - state.suppressed_at < c.SUPPRESSION:
            triggers = [trigger for trigger in triggers if trigger.delta <= 0]
        total = round(before + sum(trigger.delta for trigger in triggers), c.SCORE_DIGITS)
        state.score = max(0.0, min(c.MAX_SCORE, total))
        if state.score != before:
            reasons = [trigger._asdict() for trigger in triggers]
            self._log("score", before=before, after=state.score, triggers=reasons)

    def _step(self) -> None:
        state, level = self.state, self.state.level
        highest = c.MAX_LEVEL if state.depth == c.MAX_DEPTH else c.MAX_LEVEL - 1
        if level < highest and state.score >= c.ENTER[level + 1]:
            level += 1
        elif level and state.score < c.LEAVE[level]:
            level -= 1
        state.floor = c.FLOOR_BY_DEPTH.get(state.depth, 0) if self._gate_open() else 0
        self._set_level(max(level, state.floor), "floor" if state.floor > level else "score")

    def _set_level(self, level: int, cause: str, at: float | None = None) -> None:
        state = self.state
        if level == state.level:
            return
        when = self.now if at is None else at
        self._log("level", time=when, before=state.level, after=level, cause=cause)
        state.level = level
        if not level:
            state.interventions = 0

    def _advised(self, event: str, channel: str, **details: Any) -> None:
        state = self.state
        self._log(event, channel=channel, level=state.level, **details)
        recent = (name for at, name in state.unanswered if self.now - at < c.FOLLOW_UP_MERGE)
        if channel not in recent:
            state.unanswered += ((self.now, channel),)

    def _log(self, event: str, **details: Any) -> None:
        self.events.append({"event": event, "time": self.now, **details})
        self.worth_keeping |= event != "score"

    def _verdict(self, *texts: str) -> GuardVerdict:
        events = tuple(self.events) if self.worth_keeping else ()
        return GuardVerdict(texts, events, self.state.level)
