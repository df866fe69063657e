from __future__ import annotations

from typing import Annotated

import typer

from cilint.cli.console import Color, ColorOption, ConfigOption, Paths, palette, show
from cilint.cli.progress import progress
from cilint.output.terminal import harmless


def trace(
    variable: Annotated[
        str, typer.Argument(help="An environment variable, or a -D option's name.")
    ],
    paths: Paths = None,
    job: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Only legs whose name holds this.")
    ] = None,
    config: ConfigOption = None,
    color: ColorOption = Color.AUTO,
) -> None:
    """Show a variable's value at each build and test, and where it is set, changed or lost."""
    from cilint.engine.checking import survey_of
    from cilint.engine.variables import histories, nearest_name
    from cilint.output.trace import render

    with progress():
        survey = survey_of(paths or (), config)
    if found := histories(survey, variable, job):
        show(render(variable, found, palette(color)))
    else:
        show(harmless(f"Nothing sets {variable}{nearest_name(survey, variable) or '.'}") + "\n")
