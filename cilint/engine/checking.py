"""`check()`: from paths to findings."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from cilint.engine import baseline as baselines
from cilint.engine.call import Call, Names, Paths, prepare
from cilint.engine.errors import UsageError
from cilint.engine.inspection import Inspection
from cilint.engine.paths import PathLike
from cilint.engine.result import Result, Summary
from cilint.model.finding import Finding
from cilint.model.trace import Sampling, Survey
from cilint.rules.cilint import invalid_file


def check(
    paths: Paths = (),
    *,
    select: Names = (),
    ignore: Names = (),
    config_file: PathLike | None = None,
    baseline: baselines.Choice = True,
    every_leg: bool = False,
) -> Result:
    """Lint as `cilint check` does. Raises UsageError for a bad call or bad configuration.

    `baseline` is a file, or whether to read the root's.
    """
    call = prepare(
        paths, select=select, ignore=ignore, config_file=config_file, every_leg=every_leg
    )
    entries = baselines.read(call.root, baseline)
    return result_of(Inspection(call), entries)


def survey_of(paths: Paths, config_file: PathLike | None = None) -> Survey:
    """The dry run alone, with the configuration applied. A fault in it is a UsageError.

    Its legs are shown to people, so only a twin may stand in for one.
    """
    inspection = Inspection(
        prepare(paths, config_file=config_file)._replace(sampling=Sampling.TWINS)
    )
    if faults := inspection.repository.shortfalls.faults:
        raise UsageError(*faults)
    return inspection.survey


def record_baseline(call: Call, file: Path, *, prune: bool) -> int:
    """Write the whole repository's findings, or with `prune` those that the file already holds."""
    from cilint.engine.writing import write

    entries = baselines.read(call.root, file) if prune else ()
    result = result_of(Inspection(call._replace(places=[""])), ())
    if result.faults:
        raise UsageError(*result.faults, "no baseline was written, as it would be incomplete")
    findings = result.findings
    if prune:
        new, findings, _ = baselines.split(findings, entries)
        if broken := _newly_broken(new):
            raise UsageError(f"nothing was pruned: mend {broken} first, or its entries would go")
    write(file, baselines.render(findings))
    return len(findings)


def _newly_broken(new: Sequence[Finding]) -> str | None:
    """A pipeline that cannot be read: its findings are out of sight, not gone."""
    return next((one.path for one in new if one.rule == invalid_file.check.name), None)


def result_of(inspection: Inspection, entries: Sequence[baselines.Entry]) -> Result:
    call = inspection.call
    verdict = inspection.verdict(call.chosen)
    new, hidden, unmatched = baselines.split(verdict.findings, entries)
    is_whole = "" in call.places and not inspection.repository.shortfalls.faults
    can_tell_stale = is_whole and not _newly_broken(new)
    judged = call.chosen - inspection.faults.keys() if can_tell_stale else set()
    legs = [trace for trace in inspection.survey.traces if trace.leg.system != "lone"]
    summary = Summary(
        files=len(inspection.files),
        legs=len(legs),
        gpu_jobs=len({trace.leg.title for trace in legs if trace.is_gpu}),
        gpu_jobs_followed=len({one.leg.title for one in legs if one.is_gpu and one.followed}),
        suppressed=verdict.suppressed,
        baselined=len(hidden),
        baseline_stale=sum(entry.rule in judged for entry in unmatched),
        configuration=call.configuration.path,
        limits=[one for one in inspection.limits if not call.configuration.excludes(one.span.path)],
    )
    faults = [*inspection.repository.shortfalls.faults, *inspection.faults.values()]
    unreached = inspection.targets.without_any(inspection.files | inspection.repository.opened)
    return Result(call.root, new, summary, faults, call.configuration.fail_on, unreached)
