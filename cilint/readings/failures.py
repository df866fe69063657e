"""Whether a test or build that fails takes its job with it."""

from __future__ import annotations

import re

from cilint.facts import programs
from cilint.model.events.base import Event, Gap, Verdict, Work
from cilint.model.events.packages import PackageInstall
from cilint.model.events.runs import Run, RunKind
from cilint.model.events.settings import ActionUsed
from cilint.model.trace import Trace
from cilint.model.value import Value
from cilint.model.wording import text_after, wording
from cilint.source.text import Span

_RESULT_FILE = re.compile(r"[\w.-]+\.(?:log|txt|xml|json|out|csv)\b")
_WRITTEN_TO = re.compile(r"""(?:\btee(?: -a)? |>>? ?)["']?\$?\{?([\w./-]{2,})""")
_PIPED_TO_A_JUDGE = re.compile(r"\| *(?:e?grep(?! -\w*v)|rg|awk|python|diff|cmp|FileCheck|\S*/)")
_RERUNS = re.compile(r" --(?:lf|last-failed|rerun-failed)(?!\S)")
_ACTS_ON_SUCCESS = re.compile(r"&& *(?:\{.*; *)?(?:touch|exit +[1-9]|return +[1-9])")
# Unless its output is kept for a test, as in `n=$(grep -c FAILED *.log) || true`.
_CANNOT_FAIL = re.compile(r"(?s)\A(?!.*(?:\$\(|`|>)).*\|\| *(?:true|:) *\Z")
_RUNS_NOTHING = re.compile(r"\s*(#|echo |(if )?\[+ -[efx] \S+ \]+(; then)?$)")
_LINE = re.compile(r"(?:.*\\\n)*.*")
_JUDGES_RESULTS = re.compile(
    r"(?i)(?:check|verify|parse|compare)\w*?[-_](?:result|log|report|test|perf|acc|bench|output)"
)
# A search through many files, or a script that is named for judging, need not name the result.
_MAY_READ_ANY_RESULT = re.compile(
    r"(?i)\be?grep\b.*(\*\.\w| -[a-z]*r)|"
    r"(?<![a-z])(check|verify|verdict|judge|scan|parse|analy[sz]e|validate)(?![a-z])"
    r"(?![-_]env)[\w-]*\.(sh|py)\b"
)
_NEEDS_A_FILE = re.compile(r"(?m)(?:^|&&|;) *(?:do +)?(?:ls|cat|cp|mv|tar|zip|test|twine) ")
_READS_A_RESULT = re.compile(r"\b(?:e?grep|rg|awk|jq|xmllint|python[0-9.]*|diff|Select-String)\b")


def fails_job(trace: Trace, work: Work) -> bool | None:
    """None if that is unknown, as where a later step may look at the result."""
    allowed = tolerance(trace, work)
    verdict = work.failure.verdict
    if allowed is None and verdict is Verdict.FAILS:
        return True
    if not allowed.known if allowed else verdict is Verdict.UNKNOWN:
        return None
    if allowed and allowed is trace.leg.tolerated:
        return False
    if not allowed and _may_inherit_options(work):
        return None
    if _may_be_checked_later(trace, work) or _is_a_first_try(work) or _is_asked(work):
        return None
    if isinstance(work, Run):
        is_test = work.kind in (RunKind.TEST, RunKind.LAUNCH)
        return False if is_test or not _files_are_used(work) else None
    return _missed_later(trace, work)


def tolerance(trace: Trace, work: Work) -> Value | None:
    """The `continue-on-error`, or its like, that covers this work."""
    step = work.site.step
    return trace.leg.tolerated or (step.tolerated if step else None)


def _is_a_first_try(work: Work) -> bool:
    """Whether a later command runs the failed tests again, and has the last word."""
    return isinstance(work, Run) and any(map(_RERUNS.search, _rest_of_the_job(work)))


def _is_asked(work: Work) -> bool:
    """Whether its success leaves a mark for later, or is itself the fault: `&& exit 1`."""
    line, _ = _line_and_rest(work.span)
    return work.failure.verdict is Verdict.AND_LIST and bool(_ACTS_ON_SUCCESS.search(line))


def _missed_later(trace: Trace, build: Work) -> bool | None:
    """What comes after a build needs what it makes."""
    later = [
        work
        for work in trace.after(build, Work)
        if not (isinstance(work, Run) and work.kind is RunKind.GPU_TOOL)
    ]
    if any(one.failure.verdict is Verdict.FAILS and not tolerance(trace, one) for one in later):
        return True
    may_need = any(isinstance(one, PackageInstall | Gap) for one in trace.after(build, Event))
    return None if later or may_need or _files_are_used(build) else False


def _files_are_used(work: Work) -> bool:
    """Whether a command follows that fails if it misses a file, such as `ls dist/*.whl`."""
    step = work.site.step
    # What a build makes is wanted by later steps too.
    within = step.span if step and isinstance(work, Run) else None
    rests = (text_after(span, within) for span in (work.span, *work.site.callers))
    return any(map(_NEEDS_A_FILE.search, rests))


def _may_inherit_options(work: Work) -> bool:
    """An exported SHELLOPTS hands -e and pipefail on to every bash that follows."""
    files = {span.file for span in (work.span, *work.site.callers)}
    return "SHELLOPTS" in work.scene.variables or any("SHELLOPTS" in file.text for file in files)


def _commands_round(work: Work) -> list[Span]:
    """The calls that led to it, whose output may be kept: `bash test.sh | tee log`."""
    step = work.site.step
    return [span for span in work.site.callers if not (step and span == step.span)]


def _may_be_checked_later(trace: Trace, work: Work) -> bool:
    if any(action.role == "test-report" for action in trace.after(work, ActionUsed)):
        return True
    step = work.site.step
    if step is None:
        return False
    if step.tolerated and re.search(r"steps\.[\w-]+\.outcome", text_after(step.span)):
        return True
    scripts = [
        " ".join(word.text for word in run.words)
        for run in trace.after(work, Run)
        if run.kind in (RunKind.SCRIPT, RunKind.PROGRAM)
        if not _CANNOT_FAIL.search(_line_and_rest(run.span)[0])
    ]
    spans = (work.span, work.failure.span or work.span, *_commands_round(work))
    lines, rests = zip(*map(_line_and_rest, spans), strict=True)
    if any(map(_PIPED_TO_A_JUDGE.search, lines)) or any(map(_JUDGES_RESULTS.search, scripts)):
        return True
    results = {name for line in lines for name in _results_of(line)}
    if results and any(map(_MAY_READ_ANY_RESULT.search, (*scripts, *_rest_of_the_job(work)))):
        return True
    later = "\n".join((text_after(step.span), *rests)).splitlines()
    own = programs.failure_files(work.program) if isinstance(work, Run) else set()
    if any(name in line for name in own for line in later):
        return True
    if any(name in run.source for name in results for run in trace.after(work, Run)):
        return True
    return bool(results & _files_read([*scripts, *filter(_READS_A_RESULT.search, later)]))


def _line_and_rest(command: Span) -> tuple[str, str]:
    """The whole line that holds a command, with those that continue it, and all that follows."""
    written = wording(command.file)
    after = written.after(command)
    tail = _LINE.match(after)
    assert tail
    return written.before_on_line(command) + written.of(command) + tail[0], after[tail.end() :]


def _results_of(line: str) -> set[str]:
    paths = {*_RESULT_FILE.findall(line), *_WRITTEN_TO.findall(line)} - {"/dev/null"}
    return {path.rpartition("/")[2] for path in paths}


def _files_read(commands: list[str]) -> set[str]:
    """Another job that writes a file of the same name does not read this one."""
    return {word for one in commands for word in re.findall(r"[\w.-]+", _WRITTEN_TO.sub("", one))}


def _rest_of_the_job(work: Work) -> list[str]:
    """The lines that follow it in each file, whether or not they run on this leg."""
    step = work.site.step
    job = wording(step.span.file).job_of(step.span) if step else None
    spans = (work.span, *work.site.callers)
    rests = (text_after(span, job).replace("\\\n", " ") for span in spans)
    lines = (line for rest in rests for line in rest.splitlines()[1:])
    commands = (line for line in lines if not _RUNS_NOTHING.match(line))
    return [line for line in commands if not _CANNOT_FAIL.search(line)]
