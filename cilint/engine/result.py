"""What a check comes to."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cilint.model.finding import Finding, Severity
from cilint.source.shortfalls import Limit

NEVER = "never"


class Summary(NamedTuple):
    files: int
    legs: int
    gpu_jobs: int
    gpu_jobs_followed: int  # to a build or a test
    suppressed: int = 0
    baselined: int = 0
    baseline_stale: int = 0  # entries whose finding is gone
    fixed: int = 0
    configuration: str | None = None  # the file that was read
    limits: Sequence[Limit] = ()  # where the dry run left something out


class Result(NamedTuple):
    root: Path
    findings: Sequence[Finding]
    summary: Summary
    faults: Sequence[str]  # in cilint itself; the findings of the other rules still stand
    fail_on: str = Severity.WARNING  # as configured
    unreached: Sequence[str] = ()  # paths of the call in which the dry run read nothing

    def fails(self, level: Severity | str | None = None) -> bool:
        """Whether any finding is at or above that severity, by default the configured one."""
        level = level or self.fail_on
        return level != NEVER and any(
            finding.severity.rank >= Severity(level).rank for finding in self.findings
        )
