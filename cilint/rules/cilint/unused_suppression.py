from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from cilint.model.finding import Fix, Report, Severity
from cilint.model.trace import Survey, Trace
from cilint.rules import survey_rule
from cilint.source.text import Edit, Span


class Idle(NamedTuple):
    span: Span
    name: str
    flaw: str = ""  # why it can never silence anything
    removal: Span | None = None
    is_sampled: bool = False  # some leg that reaches it was not run


@survey_rule(
    summary="A suppression that silences nothing, or names no rule",
    why="""
        A suppression that has outlived its finding will hide the next one in that place, and one
        with a misspelt name never hid anything. Comments are judged in the files that the dry
        run reaches, and so are the configuration's `suppressions`.

        Left alone: a check of single workflows, as another may need the suppression; and one in
        which a limit, a fault or an invalid file has cut a leg short. Where legs were only
        sampled, the fix is unsafe.
    """,
    example="""
        === ci/triton.sh
         export TRITON_BUILD_WITH_CLANG_LLD=1
         git clone --branch v3.4.0 https://github.com/triton-lang/triton
        -# cilint: ignore[quiet-source-build] the log is too long
         pip install -v ./triton
    """,
    sources=["https://github.com/zizmorcore/zizmor/issues/12"],
)
def check(survey: Survey) -> Iterable[tuple[Trace | None, Report]]:
    """Only the engine knows what was silenced: it calls `report` once the other rules have run."""
    return ()


def report(idle: Idle) -> Report:
    flaw, _, hint = idle.flaw.partition("; ")
    advice = "remove it, unless `--every-leg` needs it" if idle.is_sampled else "remove it"
    return Report(
        Severity.NOTE,
        flaw or f"the suppression of {idle.name} silences nothing",
        at=idle.span,
        event=None,
        consequence="it has no effect" if flaw else "it will hide the next finding here",
        suggestion=hint or ("write `# cilint: ignore[RULE] reason`" if flaw else advice),
        subject=idle.name,
        fix=idle.removal and Fix((Edit(idle.removal, ""),), safe=not idle.is_sampled),
    )
