"""Annotations for GitHub Actions, and then the readable report for the log."""

from __future__ import annotations

from cilint.engine.result import Result
from cilint.model.finding import Finding, Severity
from cilint.output import text
from cilint.output.json import place
from cilint.output.terminal import Palette, harmless

LONGEST_MESSAGE = 4096

_COMMANDS = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.NOTE: "notice"}


def render(result: Result, paint: Palette) -> str:
    """The worst come first, as GitHub shows only so many."""
    ranked = sorted(result.findings, key=lambda finding: -finding.severity.rank)
    return "".join(map(_annotation, ranked)) + text.render(result, paint, elsewhere="-->")


def _annotation(finding: Finding) -> str:
    at = place(finding.span)
    properties = {"file": at["path"], "line": at["line"], "endLine": at["end_line"]}
    if at["line"] == at["end_line"]:
        properties |= {"col": at["column"], "endColumn": at["end_column"]}
    properties["title"] = f"cilint {finding.rule}"
    lines = [
        finding.message,
        finding.consequence,
        f"help: {finding.suggestion}",
        *(f"{text.location(span)}: {message}" for span, message in finding.related),
        *text.leg_lines(finding),
    ]
    message = "\n".join(map(harmless, filter(None, lines)))[:LONGEST_MESSAGE]
    listed = ",".join(f"{name}={_property(str(value))}" for name, value in properties.items())
    return f"::{_COMMANDS[finding.severity]} {listed}::{_data(message)}\n"


def _data(words: str) -> str:
    return words.replace("%", "%25").replace("\n", "%0A")


def _property(words: str) -> str:
    return _data(harmless(words)).replace(":", "%3A").replace(",", "%2C")
