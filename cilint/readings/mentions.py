"""Words in a leg's files, for what the dry run has no event for."""

from __future__ import annotations

from collections.abc import Iterable

from cilint.model.events.base import Event, Gap
from cilint.model.trace import Survey, Trace


def leg_mentions(survey: Survey, trace: Trace, words: Iterable[str]) -> bool:
    files = trace.files | {trace.leg.path}
    return any(survey.mentions(word, files) for word in words)


def may_be_worked_round(survey: Survey, trace: Trace, event: Event, words: Iterable[str]) -> bool:
    """Whether an earlier gap on that machine, or one of these words, may mend what it meets."""
    is_hidden = any(gap.machine == event.machine for gap in trace.before(event, Gap))
    return is_hidden or leg_mentions(survey, trace, words)
