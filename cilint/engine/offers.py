"""Which fixes are offered: those on which every leg that reaches the text agrees."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence, Set
from functools import cached_property

from cilint.engine.judging import Claim
from cilint.model.events.base import Event
from cilint.model.events.builds import Build, Compile
from cilint.model.events.settings import SettingMade
from cilint.model.finding import Fix
from cilint.model.machine import Container
from cilint.model.trace import Survey, Trace
from cilint.model.value import Value
from cilint.source.repository import Repository
from cilint.source.text import Edit, Span

# What an event only sees, and the files of a project, which are too large to walk.
_NOT_ITS_OWN = frozenset(("site", "guard", "project", "first_configure", "failure"))


class Offers:
    def __init__(self, repository: Repository, survey: Survey, claims: Sequence[Claim]) -> None:
        self._repository = repository
        self._traces = survey.traces
        self._claims = claims
        self._spans: dict[Trace, dict[str, set[Span]]] = {}

    def fix_for(self, claims: Sequence[Claim]) -> Fix | None:
        """The fix of one finding's claims, with its edits as they are to be written."""
        fix = claims[0].report.fix
        if not fix or not fix.edits or any(claim.report.fix != fix for claim in claims):
            return None
        # What only adds text and changes no build, as -v does, suits a leg that has no finding.
        suits_all = fix.safe and all(span.start == span.end for span, _ in fix.edits)
        if not all(self._is_agreed(edit, claims, suits_all) for edit in fix.edits):
            return None
        from cilint.engine.edits.escaping import escaped

        edits = escaped(self._repository, fix.edits)
        return fix._replace(edits=edits) if edits else None

    def _key(self, edit: Edit) -> tuple[str, int, int, str]:
        return self._repository.real_path(edit.span.path), *edit.span[1:], edit.text

    @cached_property
    def _proposers(self) -> Mapping[tuple[str, int, int, str], Set[Trace | None]]:
        found: dict[tuple[str, int, int, str], set[Trace | None]] = {}
        for claim in self._claims:
            for edit in claim.report.fix.edits if claim.report.fix else ():
                found.setdefault(self._key(edit), set()).add(claim.trace)
        return found

    @cached_property
    def _names(self) -> Mapping[str, Set[str]]:
        found: dict[str, set[str]] = {}
        for path in frozenset().union(*(trace.files for trace in self._traces)):
            found.setdefault(self._repository.real_path(path), set()).add(path)
        return found

    def _is_agreed(self, edit: Edit, claims: Sequence[Claim], suits_all: bool) -> bool:
        claim = claims[0]
        if claim.trace is None:
            return True
        key = self._key(edit)
        names = self._names.get(key[0], set())
        # A leg on which the finding is suppressed has not asked for the edit.
        silenced = {one.trace for one in self._claims if one.report.fix == claim.report.fix}
        agreeing = (self._proposers[key] - silenced) | {one.trace for one in claims}
        asked = [one for one in self._traces if one in silenced or not suits_all]
        others = [one for one in asked if one not in agreeing and one.files & names]
        if not others:
            return True
        landmark = self._landmark(edit.span, claim.trace, claim.report.event, names)
        if landmark is None:
            return False
        return not any(self._touches(other, landmark, names) for other in others)

    def _landmark(
        self, span: Span, trace: Trace, event: Event | None, names: Set[str]
    ) -> Span | None:
        """What a leg passes if the edit bears on it; None if that may be anything in the file."""
        if self._touches(trace, span, names):
            return span
        step = event.site.step if event else None
        while step and step.span.file is not span.file:
            step = step.parent
        if trace.leg.system != "lone" and span.file is trace.leg.span.file:
            if not step or not step.span.start <= span.start <= step.span.end + 1:
                return trace.leg.span if span.start >= trace.leg.span.start else None
            return step.span
        commands = _commands(event) if event else ()
        return next((one for one in commands if one.file is span.file), None)

    def _touches(self, trace: Trace, span: Span, names: Set[str]) -> bool:
        if trace not in self._spans:
            self._spans[trace] = {}
            for one in set(_reached(trace)):
                self._spans[trace].setdefault(one.path, set()).add(one)
        spans = (one for name in names for one in self._spans[trace].get(name, ()))
        return any(one.start <= span.end and span.start <= one.end for one in spans)


def _reached(trace: Trace) -> Iterator[Span]:
    """The text that a leg runs or reads. A job that only inherits a setting does not read it."""
    reads_settings = trace.is_gpu or bool(trace.all(Build)) or bool(trace.all(Compile))
    yield trace.leg.span
    yield from _spans_in((trace.leg.matrix, trace.leg.timeout, trace.machine.labels))
    for event in trace.events:
        if isinstance(event, SettingMade):
            yield from _spans_in(event.setting) if reads_settings else ()
            continue
        yield from _commands(event)
        yield from _spans_in([one for name, one in vars(event).items() if name not in _NOT_ITS_OWN])


def _commands(event: Event) -> Iterator[Span]:
    """Its own and those that led to it, but not a whole script that merely holds the next."""
    yield (inner := event.span)
    for caller in reversed(event.site.callers):
        if not caller.holds(inner):
            yield caller
        inner = caller


def _spans_in(item: object) -> Iterator[Span]:
    if isinstance(item, Span):
        yield item
    elif isinstance(item, Value):
        yield from item.spans
        yield from item.route
    elif isinstance(item, Container):
        yield from _spans_in((item.reference, item.span, item.options, item.user))
    elif isinstance(item, tuple | list | Mapping):
        for part in item.values() if isinstance(item, Mapping) else item:
            yield from _spans_in(part)
