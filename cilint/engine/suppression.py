"""Silences findings, by comments and by the configuration, and notes which of those were needed."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence, Set

from cilint.engine import judging, selection
from cilint.engine.comments import Comment, comments_in
from cilint.engine.configuration import Exemption
from cilint.engine.errors import UsageError
from cilint.engine.judging import Claim
from cilint.model.finding import Finding
from cilint.readings.leg_names import is_named
from cilint.rules.cilint import unused_suppression
from cilint.rules.cilint.unused_suppression import Idle
from cilint.source.text import SourceFile, Span


def _rules(name: str) -> Set[str]:
    try:
        return selection.rules_named([name])
    except UsageError:
        return set()


class Silencer:
    def __init__(self, files: Iterable[SourceFile], exemptions: Sequence[Exemption]) -> None:
        self._comments = [comment for file in files for comment in comments_in(file)]
        self._exemptions = [(one, selection.rules_named(one.names)) for one in exemptions]
        self._by_rule: dict[str, list[tuple[Comment, Span]]] = {}
        for comment in self._comments:
            for name in comment.names:
                for rule in _rules(name.text):
                    self._by_rule.setdefault(rule, []).append((comment, name))
        self._used: set[Span] = set()

    @property
    def rules(self) -> Set[str]:
        """Those that something here may silence."""
        return set(self._by_rule).union(*(rules for _, rules in self._exemptions))

    def heard(self, finding: Finding, claims: Sequence[Claim]) -> list[Claim]:
        """The claims behind a finding that are left. A step or a leg silences only its own."""
        places = finding.places
        if self._commented(finding.rule, places):
            return []
        return [
            claim
            for claim in claims
            if not self._commented(finding.rule, judging.holders(claim))
            if not self._exempt(claim, places)
        ]

    def _commented(self, rule: str, places: Iterable[Span]) -> bool:
        if rule not in self._by_rule:
            return False
        used = {
            name
            for place in places
            for comment, name in self._by_rule[rule]
            if comment.covers(place)
        }
        self._used |= used
        return bool(used)

    def _exempt(self, claim: Claim, places: Sequence[Span]) -> bool:
        used = {
            one.span
            for one, rules in self._exemptions
            if claim.rule.name in rules and any(one.covers_path(place.path) for place in places)
            if not one.legs or (claim.trace and is_named(claim.trace.leg, one.legs))
        }
        self._used |= used
        return bool(used)

    def idle(self, judged: Set[str], sampled: Set[str]) -> Iterator[Claim]:
        """The suppressions that silenced nothing, of those whose rules were all `judged`.

        `sampled` are the files that a leg which was not run may reach.
        """
        rule = unused_suppression.check
        judged = judged - {rule.name}
        found = [
            Idle(one.span, ", ".join(one.names), is_sampled=bool(sampled))
            for one, rules in self._exemptions
            if one.span not in self._used and _were_judged(rules, judged)
        ]
        for comment in self._comments:
            if comment.foreign:
                found.append(Idle(comment.span, "", f"cilint does not know `{comment.foreign}`"))
            elif not comment.names:
                found.append(Idle(comment.span, "", "this suppression names no rule"))
            for name in comment.names:
                try:
                    rules = selection.rules_named([name.text])
                except UsageError as error:
                    found.append(Idle(name, name.text, str(error)))
                    continue
                if name not in self._used and _were_judged(rules, judged):
                    removal, is_sampled = comment.removal(name), name.path in sampled
                    found.append(Idle(name, name.text, "", removal, is_sampled))
        return (Claim(rule, None, unused_suppression.report(one)) for one in found)


def _were_judged(rules: Set[str], judged: Set[str]) -> bool:
    others = rules - {unused_suppression.check.name}
    return bool(others) and others <= judged
