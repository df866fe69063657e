"""Control flow under uncertainty: both arms run, and join at once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from cilint.dryrun.state import State, Status, join
from cilint.model.events.base import Event
from cilint.model.guard import (
    ALWAYS,
    Choice,
    Condition,
    Guard,
    alternatives,
    decide,
    is_certain,
)
from cilint.model.scene import Missing
from cilint.source.repository import digest_of

MOST_REPEATS = 16  # of one command, for the alternatives of the values that it reads
MOST_REPEATED = 300  # commands that one leg may spend on such repeats; then values are unknown

Action = Callable[[], object]


class Jump(Exception):
    """This path has left by return, exit, break or continue; its state is with a Frame."""


class Split(Exception):
    """A command read a value with alternatives, and must run once for each."""

    def __init__(self, guards: Sequence[Guard]) -> None:
        self.guards = guards


class Frame:
    """Something that can be left early: a shell, a function, a loop or one pass of it."""

    __slots__ = ("failed", "left", "probed")

    def __init__(self, *, probed: bool = False) -> None:
        self.probed = probed  # its status is an answer, so failing is no dead end
        self.left: list[State] = []
        self.failed: list[State] = []


class Flow:
    def __init__(self) -> None:
        self.state = State()
        self.events: list[Event] = []
        self.dropped = 0  # arms that ended in failure
        self.glances = 0
        self._waiting = 0  # paths that left early and have not yet joined again
        self.commands = 0  # run so far
        self._repeats = 1
        self._repeated = 0

    def glance(self) -> None:
        """Note that a result depends on more than variables, and so cannot be memoised."""
        self.glances += 1

    def pick(self, cell: object) -> Any:
        """The alternative that holds here, or Missing.UNKNOWN. Only for use under `attempt`."""
        if not isinstance(cell, Choice):
            return cell
        self.glance()
        options = alternatives(cell, self.state.guard)
        for guard, item in options:
            if len(options) == 1 or all(decide(self.state.guard, one) for one in guard):
                return item
        too_many = self._repeats * len(options) > MOST_REPEATS
        if not options or too_many or self._repeated > MOST_REPEATED:
            return Missing.UNKNOWN
        raise Split([guard for guard, _ in options])

    def attempt(self, action: Action) -> None:
        """Run an action, and again for each alternative if it picks among some."""
        start, mark = self.state.copy(), len(self.events)
        try:
            action()
        except Split as split:
            guards = split.guards
        else:
            return
        self.state = start
        del self.events[mark:]
        repeats, repeated, commands = self._repeats, self._repeated, self.commands
        self._repeats *= len(guards)
        try:
            self.branch([(guard, partial(self.attempt, action)) for guard in guards])
        finally:
            self._repeats = repeats
            self._repeated = max(self._repeated, repeated + (self.commands - commands) // 2)

    def branch(self, arms: Sequence[tuple[Guard, Action]]) -> None:
        start, waiting = self.state, self._waiting
        ends = []
        alive = []
        for guard, action in arms:
            self.state = start.copy()
            self.state.guard |= guard
            mark, waiting_before = len(self.events), self._waiting
            try:
                action()
                ends.append(self.state)
            except Jump:
                if self._waiting == waiting_before:
                    continue
            alive.append((guard - start.guard, mark, len(self.events)))
        if len(alive) == 1:  # the others fail, so a run that goes on at all goes this way
            guard, first, last = alive[0]
            for event in self.events[first:last]:
                event.guard -= guard
            for state in ends:
                state.guard -= guard
        self._converge(ends, start.guard, waiting)

    def within(
        self, frame: Frame, action: Action, finish: Callable[[State], None] | None = None
    ) -> None:
        """Run an action, then join every path that reached its end or left through `frame`."""
        guard, waiting = self.state.guard, self._waiting
        ends = []
        try:
            action()
            ends.append(self.state)
        except Jump:
            pass
        finally:
            self._waiting -= len(frame.left)
        ends += frame.left
        if ends:
            self.dropped += len(frame.failed)
        ends = ends or frame.failed
        if finish:
            for state in ends:
                finish(state)
        self._converge(ends, guard, waiting)

    def leave(self, frame: Frame, status: Status) -> Jump:
        """Hand this path to a frame. The caller raises what is returned."""
        self.state.status = status
        if isinstance(status, int) and status and not frame.probed:
            frame.failed.append(self.state)
        else:
            frame.left.append(self.state)
            self._waiting += 1
        return Jump()

    def _converge(self, ends: list[State], guard: Guard, waiting: int) -> None:
        if not ends:
            raise Jump
        self.state = join(ends)
        if self._waiting == waiting:
            self.state.guard = guard

    def status_of(self, condition: Condition) -> Status:
        """0 where the condition holds, 1 elsewhere."""
        self.glance()
        known = decide(self.state.guard, condition)
        if known is not None:
            return 0 if known else 1
        return Choice(((frozenset({condition}), 0), (frozenset({condition.negated()}), 1)))

    def on_status(self, success: Action | None, failure: Action | None) -> None:
        """Go one way or the other by the last status, or both ways if it is undecided."""
        status = self.state.status
        if isinstance(status, int):
            action = failure if status else success
            if action:
                action()
            return
        options = alternatives(status, self.state.guard)
        passing = [guard for guard, code in options if not code]
        failing = [guard for guard, code in options if code]
        code = next((code for _, code in options if code), 1)
        if options and not (passing and failing):
            self._with_status(code if failing else 0, failure if failing else success)
            return
        yes, no = self._opposed(passing, failing)
        self.branch(
            [
                (yes, partial(self._with_status, 0, success)),
                (no, partial(self._with_status, code, failure)),
            ]
        )

    def _with_status(self, status: int, action: Action | None) -> None:
        self.state.status = status
        if action:
            action()

    def _opposed(self, passing: list[Guard], failing: list[Guard]) -> tuple[Guard, Guard]:
        """A guard is a conjunction, so either side of "a or b" needs a condition of its own."""
        if len(passing) == len(failing) == 1:
            return passing[0], failing[0]
        ways = sorted(repr(sorted(guard)) for guard in passing)
        # Spelt out, it would hold those before it, and so double with each link of a chain.
        subject = digest_of(" or ".join(ways)) if ways else f"status {len(self.events)}"

        def side(guards: list[Guard], holds: bool) -> Guard:
            common = frozenset.intersection(*guards) if guards else ALWAYS
            expected = any(map(is_certain, guards))
            return common | {Condition(subject, "", holds, expected)}

        return side(passing, True), side(failing, False)

    def when(self, condition: Condition, action: Action) -> None:
        """Run an action under an undecided condition."""
        self.state.status = self.status_of(condition)
        self.on_status(action, None)
        self.state.status = 0


def negated(status: Status) -> Status:
    if isinstance(status, int):
        return int(not status)
    return (
        Choice(tuple((guard, int(not code)) for guard, code in status.options))
        if status.options
        else status
    )
