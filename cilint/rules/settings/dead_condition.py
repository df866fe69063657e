from __future__ import annotations

from collections.abc import Iterator

from cilint.model.events.settings import Comparison
from cilint.model.finding import Fix, Report, Severity
from cilint.model.trace import Survey, Trace
from cilint.rules import survey_rule
from cilint.rules.settings._near_misses import is_meant, lacks_dollar, may_be_met_by
from cilint.source.text import Edit, Span

Seen = list[tuple[Trace, Comparison]]


@survey_rule(
    summary="A test on a version is never met, for a slip in its spelling",
    why="""
        A matrix moves from 12.2.0 to 12.2.2, or a script strips the dot from 12.1, and the
        `exclude` or the `if` that names the old spelling silently stops matching. The leg that was
        to be dropped runs, or the targets that were to be added are not.

        It is reported when no leg meets the test, and some leg has that version in another spelling
        or patch; and when a value that the matrix itself selects is on no leg.

        Left alone: ladders that also serve versions that are not in today's matrix, and an `or`
        with a live member.
    """,
    example="""
        === .github/workflows/build.yml
         on: push
         jobs:
           build:
             runs-on: ubuntu-24.04
             strategy:
               matrix:
                 cuda: ["12.6.3", "12.8.1"]
             container: nvidia/cuda:${{ matrix.cuda }}-devel-ubuntu24.04
             steps:
        -      - if: matrix.cuda == '12.8'
        +      - if: matrix.cuda == '12.8.1'
                 run: nvcc -arch=sm_100 -c blackwell.cu
    """,
    sources=[
        "https://github.com/Dao-AILab/flash-attention/commit/e43a4ceaabf59edc47c7acd64e6eb36929bfcecb",
        "https://github.com/Dao-AILab/flash-attention/commit/f8dccfc90a115ce797fed7d5eaf8b066f2753d34",
    ],
)
def check(survey: Survey) -> Iterator[tuple[Trace, Report]]:
    tests: dict[Span, Seen] = {}
    for trace in survey.traces:
        for comparison in trace.all(Comparison):
            tests.setdefault(comparison.span, []).append((trace, comparison))
    skipped = [trace.leg for trace in survey.traces if trace.like]
    for seen in tests.values():
        if any(comparison.met is not False for _, comparison in seen):
            continue
        if lacks_dollar(seen[0][1]):
            yield seen[0][0], _constant(seen[0][1])
            continue
        near = [pair for pair in seen if pair[0].is_gpu and is_meant(*pair)]
        if any(may_be_met_by(skipped, *pair) for pair in near):
            continue
        spellings = {comparison.subject.text for _, comparison in near}
        yield from ((trace, _dead(one, len(spellings) == 1)) for trace, one in near)
        if len(spellings) == 1:
            # The new spelling changes nothing for the other legs, so they agree to it.
            report = _dead(near[0][1], is_only=True)
            yield from ((trace, report) for trace, one in seen if one.subject.text not in spellings)


def _dead(comparison: Comparison, is_only: bool) -> Report:
    subject, against = comparison.subject, comparison.against
    wanted = against.text.replace("\\", "")
    span = against.literal_span if is_only and not wanted.endswith(("*", ".")) else None
    is_exclude = comparison.operator == "exclude"
    what = "this exclude" if is_exclude else "this test"
    outcome = "will still run" if is_exclude else "goes the wrong way"
    return Report(
        Severity.WARNING,
        f"no leg meets {what} for {wanted}; a leg has {subject}",
        at=against,
        event=comparison,
        label="never matches",
        related=[(subject, f"it is compared with {subject}"), (comparison, "the test")],
        consequence=f"if it is meant for {subject}, that leg {outcome}",
        suggestion=f"compare with {subject}, or remove {what}",
        on_any_leg=True,
        fix=span and Fix((Edit(span, subject.text),), safe=False),
    )


def _constant(comparison: Comparison) -> Report:
    name, span = comparison.subject, comparison.subject.literal_span
    return Report(
        Severity.WARNING,
        f"this compares the word {name} with {comparison.against}, and is never met",
        at=name,
        event=comparison,
        label="no $",
        consequence=f"a run with {comparison.against} will go the wrong way",
        suggestion=f"write ${name}",
        on_any_leg=True,
        fix=span and Fix((Edit(span.before, "$"),), safe=False),
    )
