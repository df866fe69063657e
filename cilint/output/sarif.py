"""SARIF 2.1.0, as GitHub's code scanning takes it."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any
from urllib.parse import quote

from cilint import __version__
from cilint.engine.result import Result
from cilint.model.finding import Finding
from cilint.output import pages, text
from cilint.output.json import as_json, place
from cilint.output.terminal import harmless
from cilint.rules import Rule, load_rule
from cilint.source.text import Span

LONGEST_DESCRIPTION = 1024


def render(result: Result) -> str:
    names = sorted({finding.rule for finding in result.findings})
    rules = [_rule(load_rule(name)) for name in names]
    faults = [{"level": "error", "message": {"text": _plain(fault)}} for fault in result.faults]
    run = {
        "tool": {"driver": {"name": "cilint", "version": __version__, "rules": rules}},
        "invocations": [{"executionSuccessful": not faults, "toolExecutionNotifications": faults}],
        "columnKind": "unicodeCodePoints",
        "results": [_result(one, names.index(one.rule), result.root) for one in result.findings],
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return as_json({"$schema": schema, "version": "2.1.0", "runs": [run]})


def _rule(rule: Rule) -> dict[str, Any]:
    first_paragraph = " ".join(rule.page.why.partition("\n\n")[0].split())
    return {
        "id": rule.name,
        "name": rule.name,
        "shortDescription": {"text": rule.page.summary},
        "fullDescription": {"text": first_paragraph[:LONGEST_DESCRIPTION]},
        "help": {"text": rule.page.why, "markdown": pages.page(rule)},
        "properties": {"tags": [rule.family]},
    }


def _result(finding: Finding, rule_index: int, root: Path) -> dict[str, Any]:
    related = list(enumerate(finding.related, 1))
    told = (finding.message, finding.consequence, f"help: {finding.suggestion}")
    lines = [
        *map(_plain, filter(None, (*told, *text.leg_lines(finding)))),
        # Code scanning shows a related location only if the message links to it.
        *(f"[{_plain(message or text.location(span))}]({at})" for at, (span, message) in related),
    ]
    return {
        "ruleId": finding.rule,
        "ruleIndex": rule_index,
        "level": finding.severity.value,
        "message": {"text": "\n".join(lines)},
        "locations": [_location(finding.span, root)],
        "relatedLocations": [
            {"id": at, **_location(span, root), "message": {"text": _plain(message or "related")}}
            for at, (span, message) in related
        ],
        "partialFingerprints": {"cilint/v1": finding.fingerprint},
    }


def _location(span: Span, root: Path) -> dict[str, Any]:
    at = place(span)
    real, real_root = (root / span.path).resolve(), root.resolve()
    path = real.relative_to(real_root).as_posix() if real.is_relative_to(real_root) else span.path
    region = {
        "startLine": at["line"],
        "startColumn": at["column"],
        "endLine": at["end_line"],
        "endColumn": at["end_column"],
    }
    uri = quote(path, errors="surrogateescape")
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}


def _plain(words: str) -> str:
    """Brackets would make a link."""
    return re.sub(r"[\\\[\]]", r"\\\g<0>", harmless(words))
