"""What to say about a slip of the shell, and how to mend it."""

from __future__ import annotations

import re

from cilint.facts import cuda_packages, local, projects
from cilint.model.events.settings import Slip, SlipKind
from cilint.model.finding import Fix, Report, Severity
from cilint.model.scene import SYSTEM_PYTHON
from cilint.source.text import Edit, Span


def report(slip: Slip) -> Report:
    message, consequence, mended = _explained(slip)
    return Report(
        _severity(slip),
        message,
        at=slip if slip.kind in (SlipKind.SEMICOLON, SlipKind.SPACE) else slip.text,
        event=slip,
        related=[(slip.text, "the value comes from here")]
        if slip.text.span and not slip.span.holds(slip.text.span)
        else [],
        consequence=consequence,
        suggestion=f"write {_as_typed(slip, mended)}"
        if slip.text.literal_span
        else "put it in quotes",
        subject=slip.name,
        on_any_leg=not slip.text.assumed,
        fix=_fix(slip, mended),
    )


def _as_typed(slip: Slip, mended: str) -> str:
    """The text of `bash -c "..."` is already in double quotes."""
    is_inner = any(at.holds(slip.span) and '-c "' in at.text for at in slip.site.callers[1:])
    return f"'{mended[1:-1]}'" if is_inner and re.fullmatch(r'"[^"$]*"', mended) else mended


def _severity(slip: Slip) -> Severity:
    if slip.kind is SlipKind.CAPITALS:
        return Severity.WARNING
    if slip.kind is not SlipKind.BOUND or "<" in slip.text.text:
        return Severity.ERROR
    # Without its lower bound a requirement still gets the newest release, unless one is there.
    name, *extras = re.split(r"[],[]", slip.name.lower().replace("_", "-"))
    may_stay_old = not slip.upgrades and _may_be_installed(slip, name)
    return Severity.WARNING if may_stay_old or _is_gpu_software(name, extras) else Severity.NOTE


def _is_gpu_software(package: str, extras: list[str]) -> bool:
    is_known = projects.by_package(package) or cuda_packages.backend_of_package(package, extras)
    return bool(is_known) or local.flag_table().bears_on_gpu(package.upper().replace("-", "_"))


def _may_be_installed(slip: Slip, package: str) -> bool:
    """A machine that is kept, or an image with a framework in it, has packages of its own."""
    scene, machine = slip.scene, slip.machine
    if scene.package(package) or (machine.container and machine.contents.packages):
        return True
    is_fresh = machine.container or machine.runner.hosted
    return not is_fresh and scene.python_environment == SYSTEM_PYTHON


def _explained(slip: Slip) -> tuple[str, str, str]:
    """What is wrong, what will happen, and the text that was meant."""
    name, text = slip.name, slip.text.text
    if slip.kind is SlipKind.SEMICOLON:
        return (
            f"an unquoted ; ends the command in the middle of {name}",
            f"{name} will be only {text.partition(';')[0]}, and the rest is read as a command",
            f'"{text}"',
        )
    if slip.kind is SlipKind.SPACE:
        return (
            f"an unquoted space cuts {name} short",
            f"{name} will be only {text.partition(' ')[0]}, and the rest is read as other words",
            f'"{text}"',
        )
    if slip.kind is SlipKind.BOUND:
        text = re.sub(r"\+[\w.]+", "", text)  # pip refuses a local version in a bound
        writes = ">" in text and "<" not in text
        return (
            f"the shell reads the unquoted bound on {name} as a redirection",
            "any version will be accepted, and the installer's output goes to a file"
            if writes
            else "the shell will look for a file of that name, and not run the installer",
            f'"{text}"',
        )
    if slip.kind is SlipKind.SPACED_EQUALS:
        return (
            f"a space beside = keeps this from assigning {name}",
            f"the command will fail, and {name} will not get the value",
            re.sub(r"\s*=\s*", "=", text, count=1),
        )
    if slip.kind is SlipKind.RECORD:
        return (
            f'GITHUB_ENV takes all of "{text}" as the name',
            f"later steps will not get {name}",
            name,
        )
    if slip.kind is SlipKind.BRACKET:
        return (
            f"the test on {name} lacks a space before ]",
            "the test will fail whatever the value",
            f"{text[:-1]} ]",
        )
    if slip.kind is SlipKind.CAPITALS:
        return (
            f"{name.lower()} is extended from {name}, which is another variable",
            f"unless something outside sets {name}, the entries so far will be dropped",
            name.lower(),
        )
    if slip.kind is SlipKind.PARENTHESES:
        return (
            f"{text} runs a command called {name}, and does not expand the variable",
            "the command will not be found, and the value will be empty",
            f"${{{name}}}",
        )
    return (
        f"{name} lacks its $",
        "the shell will take the name itself, and not the variable's value",
        f"${text}",
    )


def _fix(slip: Slip, mended: str) -> Fix | None:
    quotes = mended.startswith('"')
    if quotes and '"' in slip.text.text:
        return None
    span = slip.text.literal_span
    if span and (not quotes or not slip.text.route):
        return Fix((Edit(span, mended),), safe=False)
    # The value is pasted in: quote the place that takes it, if that takes nothing else.
    pasted = _pasted_at(slip)
    return Fix((Edit(pasted, f'"{pasted.text}"'),), safe=False) if quotes and pasted else None


def _pasted_at(slip: Slip) -> Span | None:
    for hop in slip.text.route[:1]:
        follows_name = hop.file.text.endswith(f"{slip.name}=", 0, hop.start)
        if follows_name and hop.text.startswith("$"):
            return hop
    return None
