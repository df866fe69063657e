"""The readable report: what is wrong, the evidence, what will happen, what to do."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from cilint.engine.result import Result, Summary
from cilint.model.finding import Finding, Severity
from cilint.output import snippets
from cilint.output.terminal import Palette, counted, harmless
from cilint.source.text import Span

LONGEST_LEG = 120
MOST_LEGS = 3
MOST_LIMITS = 10


def location(span: Span) -> str:
    line, column = span.file.position(span.start)
    return harmless(f"{span.path}:{line}:{column}")


def render(result: Result, paint: Palette, *, elsewhere: str = ":::") -> str:
    """`elsewhere` marks evidence in another file."""
    notes = [finding for finding in result.findings if finding.severity is Severity.NOTE]
    blocks = [
        "\n".join(_block(one, paint, elsewhere))
        for one in result.findings
        if one.severity is not Severity.NOTE
    ]
    if notes:
        blocks.append("\n".join(_note(finding, paint) for finding in notes))
    return "\n\n".join([*blocks, summary(result, paint)]) + "\n"


def _heading(finding: Finding, paint: Palette) -> str:
    return paint(finding.severity, f"{finding.severity}[{finding.rule}]")


def _remedy(finding: Finding) -> str:
    if not finding.fix:
        return finding.suggestion
    return f"{finding.suggestion} (--fix{'' if finding.fix.safe else ' --unsafe-fixes'})"


def _note(finding: Finding, paint: Palette) -> str:
    words = harmless(f"{finding.message}; {_remedy(finding)}")
    return f"{_heading(finding, paint)}: {location(finding.span)}: {words}"


def _block(finding: Finding, paint: Palette, elsewhere: str) -> Iterator[str]:
    gutter = " " * max(2, *(len(str(span.line)) for span in finding.places))
    yield _heading(finding, paint) + paint("bold", f": {harmless(finding.message)}")
    own, *others = snippets.marks_by_file(finding)
    yield f"{paint('frame', f'{gutter}-->')} {location(finding.span)}"
    yield from snippets.render(own, len(gutter), paint)
    for marks in others:
        yield paint("frame", f"{gutter} |")
        yield f"{paint('frame', gutter + elsewhere)} {location(marks[0].span)}"
        yield from snippets.render(marks, len(gutter), paint)
    remarks = [*leg_lines(finding), finding.consequence, f"help: {_remedy(finding)}"]
    for remark in filter(None, remarks):
        yield f"{paint('frame', f'{gutter} =')} {harmless(remark)}"


def leg_lines(finding: Finding) -> list[str]:
    remarks = [f"in: {_shortened(leg)}" for leg in finding.legs[:MOST_LEGS] if leg != finding.path]
    if len(finding.legs) > MOST_LEGS:
        remarks.append(f"and in {counted(len(finding.legs) - MOST_LEGS, 'more leg')}")
    return remarks


def _shortened(text: str) -> str:
    return text if len(text) <= LONGEST_LEG else f"{text[: LONGEST_LEG - 3]}..."


def summary(result: Result, paint: Palette) -> str:
    counts = Counter(finding.severity for finding in result.findings)
    found = ", ".join(
        paint(level, counted(counts[level], level)) for level in Severity if counts[level]
    )
    jobs, followed = result.summary.gpu_jobs, result.summary.gpu_jobs_followed
    verdict = f"Found {found}" if found else paint("good", "No findings")
    text = f"{verdict} in {counted(result.summary.files, 'file')}."
    if jobs:
        text += f" Followed {followed} of {counted(jobs, 'GPU job')} to a build or test."
    if followed < jobs:
        text += " `cilint jobs` shows where the rest stop."
    lines = (text, " ".join(_of_fixes(result)), " ".join(_of_what_is_hidden(result.summary)))
    return "\n".join(filter(None, (*_of_limits(result.summary), *lines)))


def _of_limits(summary: Summary) -> Iterator[str]:
    for message, span in summary.limits[:MOST_LIMITS]:
        yield f"Not checked in full: {location(span)}: {harmless(message)}."
    if rest := summary.limits[MOST_LIMITS:]:
        yield f"Not checked in full: {counted(len(rest), 'more place')}; --format json lists all."


def _of_fixes(result: Result) -> Iterator[str]:
    safe = Counter(finding.fix.safe for finding in result.findings if finding.fix)
    if result.summary.fixed:
        yield f"Fixed {counted(result.summary.fixed, 'finding')}."
    if safe[True]:
        yield f"--fix can mend {safe[True]}."
    if safe[False]:
        yield f"--fix --unsafe-fixes can mend {safe[False]}{' more' if safe[True] else ''}."


def _of_what_is_hidden(summary: Summary) -> Iterator[str]:
    if summary.configuration:
        yield f"Configured by {harmless(summary.configuration)}."
    if summary.suppressed:
        yield f"Suppressed {counted(summary.suppressed, 'finding')}."
    if summary.baselined:
        yield f"The baseline hides {counted(summary.baselined, 'finding')}."
    if summary.baseline_stale:
        stale = counted(summary.baseline_stale, "stale entry", "stale entries")
        yield f"The baseline has {stale}: run `cilint baseline --prune`."
