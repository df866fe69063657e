from __future__ import annotations

from collections.abc import Iterator
from enum import StrEnum
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from cilint.cli import console
from cilint.cli.console import Color, ColorOption, ConfigOption, EveryLegOption, Paths
from cilint.cli.progress import progress
from cilint.engine import baseline as baselines
from cilint.engine import cache, configuration
from cilint.engine.call import Call, prepare
from cilint.engine.errors import UsageError
from cilint.engine.result import Result
from cilint.output.terminal import Palette


class Format(StrEnum):
    """Each is a module of cilint.output."""

    TEXT = "text"
    JSON = "json"
    GITHUB = "github"
    SARIF = "sarif"
    GITLAB = "gitlab"


class FailOn(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"
    NEVER = "never"


def check(
    paths: Paths = None,
    format: Annotated[Format, typer.Option(help="The form of the report.")] = Format.TEXT,
    output_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the report here.")
    ] = None,
    select: Annotated[
        list[str] | None, typer.Option(metavar="RULE", help="Run only these rules or families.")
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="RULE", help="Skip these rules or families.")
    ] = None,
    fail_on: Annotated[
        FailOn | None, typer.Option(help="Exit with 1 from this severity up; by default, warning.")
    ] = None,
    fix: Annotated[bool, typer.Option("--fix", help="Apply the safe fixes.")] = False,
    unsafe_fixes: Annotated[
        bool, typer.Option("--unsafe-fixes", help="Include fixes that change what is built.")
    ] = False,
    diff: Annotated[bool, typer.Option("--diff", help="Show the fixes; write nothing.")] = False,
    baseline: Annotated[
        Path | None, typer.Option(metavar="FILE", help=f"Read this, not {baselines.FILE}.")
    ] = None,
    no_baseline: Annotated[
        bool, typer.Option("--no-baseline", help="Report what the baseline hides too.")
    ] = False,
    every_leg: EveryLegOption = False,
    no_cache: Annotated[
        bool,
        typer.Option(
            "--no-cache", envvar="CILINT_NO_CACHE", help="Neither use nor keep an earlier result."
        ),
    ] = False,
    config: ConfigOption = None,
    color: ColorOption = Color.AUTO,
) -> None:
    """Dry-run the repository's CI and report mistakes."""
    if baseline and no_baseline:
        raise UsageError("--baseline and --no-baseline exclude each other")
    if unsafe_fixes and not (fix or diff):
        console.complain("--unsafe-fixes does nothing without --fix or --diff")
    if output_file and console.is_standard_output(output_file):
        output_file = None
    paint = console.palette(color)
    report_paint = Palette(coloured=color is Color.ALWAYS) if output_file else paint
    with progress() as tell:
        call = prepare(
            paths or (),
            select=select or (),
            ignore=ignore or (),
            config_file=config,
            progress=tell,
            every_leg=every_leg,
        )
        entries = baselines.read(call.root, baseline or not no_baseline)
        if fix or diff:
            from cilint.engine import fixing

            plan = fixing.plan(call, entries, unsafe=unsafe_fixes, writes=not diff)
            plan = plan if diff else fixing.apply(plan)
            result, declined, refusals = plan.after, plan.declined, plan.refusals
        else:
            result = cache.checked(call, entries, None if no_cache else cache.usual_folder())
            declined, refusals = (), ()
    if diff:
        from cilint.output.diff import render, summary

        console.deliver(render(plan.changes, report_paint), output_file)
        console.remark(summary(plan))
    else:
        console.deliver(_report(result, format, report_paint), output_file)
        if output_file and format is not Format.TEXT:
            console.show(_report(result, Format.TEXT, paint))
    troubles = [*refusals, *result.faults]
    for message in (*_passed_over(call, result), *declined, *troubles):
        console.complain(message)
    raise typer.Exit(2 if troubles else int(bool(plan.changes) if diff else result.fails(fail_on)))


def _passed_over(call: Call, result: Result) -> Iterator[str]:
    if not call.configuration.path and (stray := configuration.misnamed(call.root)):
        yield f"{stray} is not read; the configuration is {configuration.OWN_FILE}"
    if result.unreached:
        yield f"the dry run reached nothing in {', '.join(result.unreached)}"


def _report(result: Result, format: Format, paint: Palette) -> str:
    render = import_module(f"cilint.output.{format}").render
    report: str = (
        render(result, paint) if format in (Format.TEXT, Format.GITHUB) else render(result)
    )
    return report
