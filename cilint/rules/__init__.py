"""The rules: one folder a family, one module a rule. Traces and facts in, reports out.

A rule's name is that of its module, with hyphens. Modules that start with `_` are helpers.
"""

from __future__ import annotations

import os
import pkgutil
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from importlib import import_module
from textwrap import dedent
from typing import NamedTuple

from cilint.model.finding import Report
from cilint.model.trace import Survey, Trace

Reports = Iterable[Report]
LegCheck = Callable[[Trace], Reports]
SurveyCheck = Callable[[Survey], Iterable[tuple[Trace | None, Report]]]


class Page(NamedTuple):
    """What `cilint explain` and docs/rules show."""

    summary: str  # one line
    why: str  # Markdown paragraphs: what goes wrong, and what the rule leaves alone
    example: str  # files under `=== path`; each line starts with a space, - (broken) or + (mended)
    sources: tuple[str, ...]


class Rule(NamedTuple):
    name: str
    family: str
    page: Page
    check: SurveyCheck
    supersedes: tuple[str, ...]  # rules that report a consequence of this cause, at the same event


def survey_rule(
    *, summary: str, why: str, example: str, sources: Iterable[str], supersedes: Iterable[str] = ()
) -> Callable[[SurveyCheck], Rule]:
    """For a rule that compares legs, or needs more of the repository than one leg."""
    page = Page(summary, dedent(why).strip(), dedent(example).strip("\n"), tuple(sources))

    def define(check: SurveyCheck) -> Rule:
        family, module = check.__module__.split(".")[-2:]
        return Rule(module.replace("_", "-"), family, page, check, tuple(supersedes))

    return define


def rule(
    *, summary: str, why: str, example: str, sources: Iterable[str], supersedes: Iterable[str] = ()
) -> Callable[[LegCheck], Rule]:
    """For a rule that looks at each GPU leg on its own."""
    named = survey_rule(
        summary=summary, why=why, example=example, sources=sources, supersedes=supersedes
    )

    def define(check: LegCheck) -> Rule:
        def each_leg(survey: Survey) -> Iterable[tuple[Trace, Report]]:
            return ((trace, report) for trace in survey.gpu_traces for report in check(trace))

        each_leg.__module__ = check.__module__
        return named(each_leg)

    return define


@cache
def families() -> Mapping[str, str]:
    """The family of each rule. It is read off the folders, so that no rule is imported for it."""
    return {
        module.name.replace("_", "-"): family.name
        for family in pkgutil.iter_modules(__path__)
        if family.ispkg
        for module in pkgutil.iter_modules([os.path.join(__path__[0], family.name)])
        if not module.name.startswith("_")
    }


def load_rule(name: str) -> Rule:
    found: Rule = import_module(f"{__name__}.{families()[name]}.{name.replace('-', '_')}").check
    return found


def all_rules() -> Mapping[str, Rule]:
    return {name: load_rule(name) for name in families()}
