"""One dry run of a call, and the findings that are left once it is judged and silenced."""

from __future__ import annotations

import gc
import os
import posixpath
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from functools import cached_property
from typing import NamedTuple

from cilint.engine import judging, targets
from cilint.engine.call import Call
from cilint.engine.judging import Claim
from cilint.engine.offers import Offers
from cilint.engine.suppression import Silencer
from cilint.engine.survey import survey
from cilint.facts import local
from cilint.model.events.base import Gap
from cilint.model.finding import Finding
from cilint.rules import families, load_rule
from cilint.rules.cilint import unused_suppression
from cilint.source.repository import Repository
from cilint.source.shortfalls import Limit


class Verdict(NamedTuple):
    findings: list[Finding]
    suppressed: int


@contextmanager
def _without_collection() -> Iterator[None]:
    """Nearly all that a dry run makes stays in use: looking for garbage takes a quarter of it."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _place(finding: Finding) -> tuple[str, int, int, str, str]:
    return finding.path, *finding.span[1:], finding.rule, finding.subject


class Inspection:
    @_without_collection()
    def __init__(self, call: Call, replaced: Mapping[str, str] | None = None) -> None:
        self.call = call
        self._replaced = replaced
        self.repository = Repository(call.root, replaced)
        self.targets = targets.resolve(self.repository, call.places, call.configuration.excludes)
        call.progress("dry-running the pipelines")
        with local.using(call.configuration.facts):
            self.survey = survey(self.repository, self.targets, call.sampling)
        self.files = {path for _, paths in self.targets.pipelines for path in paths}
        self.files.update(*(trace.files for trace in self.survey.traces))
        self.faults: dict[str, str] = {}  # by rule
        self._claims: dict[str, list[Claim]] = {}

    @cached_property
    def whole(self) -> Inspection:
        """Of every pipeline, as an edit bears on those too that the call does not name."""
        if self.targets.whole:
            return self
        return Inspection(self.call._replace(places=["", *self.call.places]), self._replaced)

    @property
    def repositories(self) -> list[Repository]:
        """Every one that was read for this inspection."""
        wider = vars(self).get("whole", self)
        return [self.repository] if wider is self else [self.repository, wider.repository]

    @property
    def limits(self) -> list[Limit]:
        """In order of place, and each limit once for a file."""
        gaps = (gap for trace in self.survey.traces for gap in trace.all(Gap) if gap.limit)
        met = [*self.repository.shortfalls.limits, *(Limit(one.reason, one.span) for one in gaps)]
        first: dict[tuple[str, str], Limit] = {}
        for limit in sorted(met, key=lambda one: (one.span.path, one.span.start, one.message)):
            first.setdefault((limit.span.path, limit.message), limit)
        return list(first.values())

    @property
    def _is_cut_short(self) -> bool:
        """Whether a leg, or a part of one, was not run: it may have had findings anywhere."""
        return bool(self.repository.shortfalls.faults or self.survey.invalid or self.limits)

    @_without_collection()
    def verdict(self, chosen: Set[str]) -> Verdict:
        """What these rules report in the places that the call asks for, with their fixes."""
        claims, found = self._judged(chosen)
        offers = Offers(self.repository, self.survey, claims)
        wanted = [(finding, heard) for finding, heard in found if self._is_wanted(finding, heard)]
        findings = [one._replace(fix=offers.fix_for(heard)) for one, heard in wanted if heard]
        if not self.targets.whole and any(map(self._may_edit_shared_text, findings)):
            agreed = {_place(one): one.fix for one in self.whole.verdict(chosen).findings}
            findings = [one._replace(fix=agreed.get(_place(one))) for one in findings]
        return Verdict(findings, len(wanted) - len(findings))

    @_without_collection()
    def everywhere(self, chosen: Set[str]) -> list[Finding]:
        """What these rules report anywhere in the dry run, without fixes."""
        excludes = self.call.configuration.excludes
        return [
            finding
            for finding, heard in self._judged(chosen)[1]
            if heard and (finding.path in self.targets.named or not excludes(finding.path))
        ]

    def _may_edit_shared_text(self, finding: Finding) -> bool:
        """A pipeline's own file is shared only if another one names it."""
        paths = {span.path for span, _ in finding.fix.edits} if finding.fix else set()
        others = (
            self.repository.read(path)
            for provider, _ in self.targets.pipelines
            for path in provider.pipelines(self.repository)
            if path not in self.targets.named
        )
        names = [posixpath.basename(path) for path in paths]
        return bool(paths) and any(
            not paths <= self.targets.named or any(name in file.text for name in names)
            for file in filter(None, others)
        )

    def _judged(self, chosen: Set[str]) -> tuple[list[Claim], list[tuple[Finding, list[Claim]]]]:
        """Every claim; and in order, each finding with those of its claims that are heard."""
        self.call.progress("running the rules")
        claims = self._claims_of(chosen)
        silencer = self._silencer(claims)
        shown = judging.nearest_causes(claims)
        found = self._silenced(shown, silencer)
        if unused_suppression.check.name in chosen and self.targets.whole:
            # A suppression is in use even if this call does not show what it silences.
            self._silenced(self._claims_of(silencer.rules), silencer)
            judged = set() if self._is_cut_short else silencer.rules - self.faults.keys()
            sampled = {path for one in self.survey.traces if one.like for path in one.like.files}
            idle = list(silencer.idle(judged, sampled))
            found += self._silenced(idle, silencer)
        severities = self.call.configuration.severities
        return claims, [
            (finding._replace(severity=severities.get(finding.rule, finding.severity)), heard)
            for finding, heard in sorted(found, key=lambda pair: _place(pair[0]))
        ]

    def _claims_of(self, names: Set[str]) -> list[Claim]:
        rules = [load_rule(name) for name in families() if name in names]
        for rule in rules:
            if rule.name in self._claims:
                continue
            self._claims[rule.name] = []
            try:
                with local.using(self.call.configuration.facts):
                    made = [Claim(rule, *one) for one in rule.check(self.survey)]
                self._claims[rule.name] = [c for c in made if judging.stands(c.report) and c.span]
            except Exception as error:
                if os.environ.get("CILINT_DEBUG"):
                    raise
                self.faults[rule.name] = f"the rule {rule.name} failed: {error!r}"
        return [claim for rule in rules for claim in self._claims[rule.name]]

    def _silencer(self, claims: Sequence[Claim]) -> Silencer:
        shown = {span.path for finding, _ in judging.merged(claims) for span in finding.places}
        paths = sorted(self.files | shown)
        files = filter(None, map(self.repository.read, paths))
        return Silencer(files, self.call.configuration.exemptions)

    def _silenced(
        self, claims: Sequence[Claim], silencer: Silencer
    ) -> list[tuple[Finding, list[Claim]]]:
        found = []
        for finding, group in judging.merged(claims):
            heard = silencer.heard(finding, group)
            if heard and len(heard) < len(group):
                finding = judging.finding_of(heard)._replace(fingerprint=finding.fingerprint)
            found.append((finding, heard))
        return found

    def _is_wanted(self, finding: Finding, claims: Sequence[Claim]) -> bool:
        wanted = self.targets
        if finding.path in wanted.named:
            return True
        if self.call.configuration.excludes(finding.path):
            return False
        return (
            not wanted.whole
            or any(claim.trace and claim.trace.leg.path in wanted.named for claim in claims)
            or any(wanted.wants(span.path) for span in finding.places)
        )
