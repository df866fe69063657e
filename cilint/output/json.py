"""The JSON report. schemas/report.schema.json describes it."""

from __future__ import annotations

import json
from typing import Any

from cilint.engine.result import Result
from cilint.model.finding import Finding
from cilint.source.text import Span

VERSION = 1


def place(span: Span) -> dict[str, Any]:
    line, column = span.file.position(span.start)
    end_line, end_column = span.file.position(span.end)
    return {
        "path": span.path,
        "line": line,
        "column": column,
        "end_line": end_line,
        "end_column": end_column,
    }


def _finding(finding: Finding) -> dict[str, Any]:
    fix = finding.fix
    return {
        "rule": finding.rule,
        "severity": finding.severity.value,
        "message": finding.message,
        "consequence": finding.consequence,
        "suggestion": finding.suggestion,
        **place(finding.span),
        "related": [{**place(span), "message": message} for span, message in finding.related],
        "legs": list(finding.legs),
        "fix": fix
        and {"safe": fix.safe, "edits": [{**place(at), "text": text} for at, text in fix.edits]},
        "fingerprint": finding.fingerprint,
    }


def render(result: Result) -> str:
    findings = [_finding(finding) for finding in result.findings]
    limits = [{**place(span), "message": message} for message, span in result.summary.limits]
    summary = {**result.summary._asdict(), "limits": limits}
    return as_json({"version": VERSION, "findings": findings, "summary": summary})


def as_json(data: object) -> str:
    """In ASCII, and without the `##[` that a runner would obey in its log."""
    text = json.dumps(data, indent=2)
    return text.replace("##[", "##\\u005b").replace("##vso[", "##vso\\u005b") + "\n"
