"""What swallows an exit status, in words, and the edit that lets it through."""

from __future__ import annotations

import re
from typing import NamedTuple

from cilint.model.events.base import Verdict, Work
from cilint.model.finding import Fix, Place
from cilint.source.text import Edit, Span

_BASH_SHEBANG = re.compile(r"#!.*\bbash\b.*\n")
_SHEBANG = re.compile(r"#!.*\n")
_WORDS = {  # the reason, the label and the remedy
    Verdict.AND_LIST: (
        "-e does not stop at a command before &&",
        "the && list",
        "put the commands on lines of their own, or end the list with || exit 1",
    ),
    Verdict.SUBSTITUTION: (
        "the status of $(...) is dropped",
        "the substitution",
        "assign the output to a variable in a command of its own",
    ),
    Verdict.STATUS_LOST: (
        "the loop or function round it loses the status",
        "-e does not act inside a command whose status is tested",
        "keep $? straight after the command, and in the end return or exit with it",
    ),
    Verdict.OVERWRITTEN: (
        "another command comes before $? is read",
        "this reads the other command's status",
        "keep $? in a variable straight after the command",
    ),
    Verdict.BARE_WAIT: (
        "it runs in the background, and a bare wait gives 0",
        "in the background",
        "keep $! and wait for each such job by its number",
    ),
    Verdict.LAST_CODE: (
        "PowerShell goes on, and ends with its last program's status",
        "the script goes on after this",
        "follow it with if ($LASTEXITCODE) { exit $LASTEXITCODE }",
    ),
}


class Cause(NamedTuple):
    reason: str
    place: Place
    label: str
    remedy: str
    fix: Fix | None = None


def cause_of(work: Work) -> Cause:
    verdict, span = work.failure
    span = span or work.span
    if verdict is Verdict.NO_ERREXIT:
        return _no_errexit(work, span)
    if verdict is Verdict.PIPE:
        return _pipe(work, span)
    reason, label, remedy = _WORDS[verdict]
    return Cause(reason, span, label, remedy)


def _in_step(work: Work, span: Span) -> bool:
    """Whether it is written in the step, and not in a shell that the step starts."""
    step = work.site.step
    if step is None or not step.span.holds(span):
        return False
    inner = (caller for caller in work.site.callers if caller not in (step.span, span))
    return not any(caller.holds(span) for caller in inner)


def _no_errexit(work: Work, span: Span) -> Cause:
    shell = work.site.step.shell if work.site.step and _in_step(work, span) else None
    if shell and shell.text.strip():
        program = shell.search(r"(?<!\S)(\S*/)?(ba|da|z)?sh(?!\S)")
        at = program.literal_span if program else None
        fix = at and Fix((Edit(at.after, " -e"),), safe=False)
        label = "a custom shell gets only the flags that it names"
        return Cause("its shell runs without -e", shell, label, "add -e to the shell", fix)
    is_inline = any(caller.holds(span) for caller in work.site.callers[1:] if caller != span)
    script = "the text that is given to this inner shell" if is_inline else "the script"
    remedy = f"start {script} with set -e"
    fix = _after_shebang(span, _SHEBANG, "set -e")
    return Cause("its script runs without -e", span, "the script goes on after this", remedy, fix)


def _pipe(work: Work, span: Span) -> Cause:
    step = work.site.step
    remedy = "run set -o pipefail first, under bash"
    fix = _after_shebang(span, _BASH_SHEBANG, "set -o pipefail")
    if step and _in_step(work, span):
        if step.shell:
            program = step.shell.search(r"^\S*bash\b")
            at = program.literal_span if program else None
            fix = at and Fix((Edit(at.after, " -eo pipefail"),), safe=False)
            remedy = "give the step a bash with -eo pipefail"
        elif step.span.path.startswith(".github/"):
            remedy = "give the step shell: bash, which turns pipefail on"
            fix = _name_the_shell(step.span)
    if re.match(r"head\b", span.text):  # it stops reading, which pipefail takes for a failure
        remedy, fix = f"use tail in place of head, and {remedy}", None
    return Cause("it is piped, and pipefail is off", span, "only this status counts", remedy, fix)


def _after_shebang(span: Span, shebang: re.Pattern[str], command: str) -> Fix | None:
    found = shebang.match(span.file.text)
    return found and Fix((Edit(Span(span.file, 0, found.end()).after, f"{command}\n"),), safe=False)


def _name_the_shell(step: Span) -> Fix | None:
    """A new key goes in front of the step's first."""
    line, column = step.file.position(step.start)
    if step.text.startswith("{") or step.file.line(line)[: column - 1].strip() not in ("", "-"):
        return None
    return Fix((Edit(step.before, "shell: bash\n" + " " * (column - 1)),), safe=False)
