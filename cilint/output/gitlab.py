"""GitLab's Code Quality report."""

from __future__ import annotations

from cilint.engine.result import Result
from cilint.model.finding import Severity
from cilint.output.json import as_json
from cilint.output.terminal import harmless

_SEVERITIES = {Severity.ERROR: "critical", Severity.WARNING: "major", Severity.NOTE: "info"}


def render(result: Result) -> str:
    entries = [
        {
            "description": harmless(f"{finding.message}; {finding.suggestion}"),
            "check_name": finding.rule,
            "fingerprint": finding.fingerprint,
            "severity": _SEVERITIES[finding.severity],
            "location": {"path": finding.path, "lines": {"begin": finding.line}},
        }
        for finding in result.findings
    ]
    return as_json(entries)
