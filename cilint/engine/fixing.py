"""Applies fixes, in memory and in rounds, keeping those that a second dry run vouches for."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from cilint.engine import baseline, writing
from cilint.engine.call import Call
from cilint.engine.checking import result_of
from cilint.engine.edits.escaping import parses
from cilint.engine.edits.splicing import with_line_ends_kept
from cilint.engine.errors import UsageError
from cilint.engine.inspection import Inspection
from cilint.engine.result import Result
from cilint.model.events.base import Gap
from cilint.model.finding import Finding
from cilint.rules import families
from cilint.source.text import Decoded, Edit, SourceFile, UnreadableFile, decode

MOST_ROUNDS = 50

_NOT_PARSED = re.compile(r"cannot be parsed")
_STAYS = "the edit alone does not mend it"

Identity = tuple[str, str, str]


class Change(NamedTuple):
    path: str
    before: Decoded
    after: Decoded


class Plan(NamedTuple):
    changes: Sequence[Change]
    before: Result
    after: Result
    refusals: Sequence[str]  # why a file is left as it is
    declined: Sequence[str] = ()  # why a finding that has a fix is left


class _State(NamedTuple):
    texts: Mapping[str, str]  # of the edited files, by real path, with their own line ends
    inspection: Inspection
    findings: Sequence[Finding]  # of every rule: one that is not selected can still object
    chosen: Counter[Identity]


def plan(call: Call, entries: Sequence[baseline.Entry], *, unsafe: bool, writes: bool) -> Plan:
    """Nothing is written. With `writes`, a file that could not be is left out."""
    return _Fixer(call, entries, unsafe, writes).plan()


def apply(planned: Plan) -> Plan:
    """Write every change, or none if a file is no longer what the dry runs saw."""
    root = planned.before.root
    for path, before, _ in planned.changes:
        try:
            is_same = (root / path).read_bytes() == before.encode()
        except OSError:
            is_same = False
        if not is_same:
            return _abandoned(planned, f"{path} changed while cilint ran")
    try:
        writing.write_all({root / path: after.encode() for path, _, after in planned.changes})
    except UsageError as error:
        return _abandoned(planned, str(error))
    return planned


def _abandoned(planned: Plan, reason: str) -> Plan:
    refusals = [*planned.refusals, f"{reason}, so nothing was fixed"]
    return Plan((), planned.before, planned.before, refusals)


def _identity(finding: Finding) -> Identity:
    return finding.rule, finding.path, finding.subject


def _edits(finding: Finding) -> Sequence[Edit]:
    return finding.fix.edits if finding.fix else ()


def _weights(findings: Iterable[Finding]) -> Counter[tuple[Identity, int]]:
    """A finding counts at its own severity and at each below, so a worse one is a new one."""
    return Counter(
        (_identity(one), rank) for one in findings for rank in range(one.severity.rank + 1)
    )


def _brings(new: Finding) -> str:
    return f"after the edit, {new.rule} would report that {new.message}"


def _unparsed(inspection: Inspection) -> int:
    """A finding must not go because its command can no longer be read."""
    survey = inspection.whole.survey
    gaps = (gap for trace in survey.traces for gap in trace.all(Gap))
    return len(survey.invalid) + sum(bool(_NOT_PARSED.search(gap.reason)) for gap in gaps)


class _Fixer:
    def __init__(
        self, call: Call, entries: Sequence[baseline.Entry], unsafe: bool, writes: bool
    ) -> None:
        self.call = call
        self.entries = entries
        self.unsafe = unsafe
        self.writes = writes
        self.first = Inspection(call)
        self.originals: dict[str, Decoded | None] = {}
        self.refusals: list[str] = []
        self.objections: dict[Identity, str] = {}

    def plan(self) -> Plan:
        before = result = result_of(self.first, self.entries)
        state = None
        fixed = 0
        for _ in range(MOST_ROUNDS):
            waiting = [finding for finding in result.findings if self._is_wanted(finding)]
            kept: Sequence[Finding] = ()
            while waiting and not kept:
                state = state or self._state({}, self.first)
                batch = self._independent(waiting)
                waiting = [finding for finding in waiting if finding not in batch]
                kept, state = self._vouched(state, batch)
            if not kept or not state:
                break
            fixed += len(kept)
            result = result_of(state.inspection, self.entries)
        changes = [
            Change(path, original, original._replace(text=text))
            for path, text in sorted(state.texts.items() if state else ())
            if (original := self.originals[path]) and original.text != text
        ]
        # The fixes that are left were tried, and failed.
        left = [one._replace(fix=None) if self._is_wanted(one) else one for one in result.findings]
        after = result._replace(findings=left, summary=result.summary._replace(fixed=fixed))
        declined = [
            f"{one.path}:{one.line}: {one.rule} is not fixed: {reason}"
            for one in result.findings
            if self._is_wanted(one) and (reason := self.objections.get(_identity(one)))
        ]
        if before.summary.baselined:
            declined.append("what the baseline hides is fixed only with --no-baseline")
        return Plan(changes, before, after, self.refusals, declined)

    def _real(self, edit: Edit) -> str:
        return self.first.repository.real_path(edit.span.path)

    def _is_wanted(self, finding: Finding) -> bool:
        fix = finding.fix
        if not fix or not (fix.safe or self.unsafe):
            return False
        if any(self.call.configuration.excludes(span.path) for span, _ in fix.edits):
            return False
        return all(self._original(self._real(edit), edit.span.path) for edit in fix.edits)

    def _original(self, path: str, alias: str) -> Decoded | None:
        """The exact text of a file that may be edited."""
        if path not in self.originals:
            reason = writing.obstacle(self.call.root / path) if self.writes else None
            seen = self.first.repository.read(alias)
            try:
                found = decode((self.call.root / path).read_bytes())
            except (OSError, UnreadableFile):
                found = None
            if not found or not seen or SourceFile(path, found.text).text != seen.text:
                reason = "it changed while cilint ran"
            if reason:
                self.refusals.append(f"{path} is not fixed: {reason}")
            self.originals[path] = None if reason else found
        return self.originals[path]

    def _independent(self, findings: Sequence[Finding]) -> list[Finding]:
        """Those whose edits do not touch an earlier one's, unless they are the same."""
        taken: dict[str, set[tuple[int, int, str]]] = {}
        batch = []
        for finding in findings:
            edits = [(self._real(edit), (*edit.span[1:], edit.text)) for edit in _edits(finding)]
            if not any(
                own != other and own[0] <= other[1] and other[0] <= own[1]
                for path, own in edits
                for other in taken.get(path, ())
            ):
                batch.append(finding)
                for path, own in edits:
                    taken.setdefault(path, set()).add(own)
        return batch

    def _vouched(self, base: _State, batch: Sequence[Finding]) -> tuple[list[Finding], _State]:
        """All are tried at once; a group that fails is parted, the suspects from the rest."""
        kept: list[Finding] = []
        state = base
        groups = [list(batch)]
        while groups:
            group = groups.pop()
            trial = self._tried(base, [*kept, *group])
            innocent: list[Finding] = []
            objection = "after the edit, cilint could not read the file"
            if trial:
                mended = base.chosen - trial.chosen
                added = _weights(trial.findings) - _weights(base.findings)
                if not added and Counter(map(_identity, [*kept, *group])) <= mended:
                    kept, state = [*kept, *group], trial
                    continue
                if (useful := [one for one in group if mended[_identity(one)]]) != group:
                    groups += [useful] if useful else []
                    idle = (_identity(one) for one in group if one not in useful)
                    self.objections |= dict.fromkeys(idle, _STAYS)
                    continue
                identities = {identity for identity, _ in added}
                new = [one for one in trial.findings if _identity(one) in identities]
                legs = {leg for one in new for leg in one.legs}
                innocent = [one for one in group if legs.isdisjoint(one.legs)]
                objection = _brings(new[0]) if new else _STAYS
            if 0 < len(innocent) < len(group):
                groups += [[one for one in group if one not in innocent], innocent]
            elif len(group) > 1:
                groups += [group[len(group) // 2 :], group[: len(group) // 2]]
            else:
                self.objections[_identity(group[0])] = objection
        return kept, state

    def _tried(self, base: _State, findings: Sequence[Finding]) -> _State | None:
        """The repository after these fixes; None if they damage a file."""
        by_file: dict[str, dict[tuple[int, int, str], Edit]] = {}
        for edit in (edit for finding in findings for edit in _edits(finding)):
            by_file.setdefault(self._real(edit), {})[*edit.span[1:], edit.text] = edit
        texts = dict(base.texts)
        for path, edits in by_file.items():
            original = self.originals[path]
            assert original
            old = texts.get(path, original.text)
            texts[path] = with_line_ends_kept(old, edits.values())
            try:
                original._replace(text=texts[path]).encode()
            except UnicodeError:
                return None
            if not parses(SourceFile(path, texts[path])) and parses(SourceFile(path, old)):
                return None
        names = {
            name: self.first.repository.real_path(name) for name in base.inspection.whole.files
        }
        linked = {name: texts[real] for name, real in names.items() if real in texts}
        stage = f"trying {len(findings)} of the fixes"
        call = self.call._replace(progress=lambda _: self.call.progress(stage))
        inspection = Inspection(call, texts | linked)
        if _unparsed(inspection) > _unparsed(base.inspection):
            return None
        state = self._state(texts, inspection)
        return (
            state if inspection.whole.faults.keys() <= base.inspection.whole.faults.keys() else None
        )

    def _state(self, texts: Mapping[str, str], inspection: Inspection) -> _State:
        everything = chosen = inspection.whole.everywhere(families().keys())
        if self.call.chosen != families().keys():
            chosen = inspection.whole.everywhere(self.call.chosen)
        return _State(texts, inspection, everything, Counter(map(_identity, chosen)))
