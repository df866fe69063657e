from __future__ import annotations

import shutil
from enum import StrEnum
from typing import Annotated

import typer

from cilint.cli.console import Color, ColorOption, ConfigOption, Paths, palette, show
from cilint.cli.progress import progress

NARROWEST, USUAL = 60, 100  # columns


class Format(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    JSON = "json"


def jobs(
    paths: Paths = None,
    format: Annotated[Format, typer.Option(help="The form of the table.")] = Format.TEXT,
    config: ConfigOption = None,
    color: ColorOption = Color.AUTO,
) -> None:
    """Show each GPU leg: its toolkit, machine, targets and torch, and where the trail ends."""
    from cilint.engine.checking import survey_of
    from cilint.engine.jobs import rows
    from cilint.output import jobs as table

    with progress():
        found = rows(survey_of(paths or (), config))
    if format is Format.TEXT:
        columns = max(NARROWEST, shutil.get_terminal_size((USUAL, 0)).columns)
        show(table.terminal(found, palette(color), columns))
    else:
        show(table.markdown(found) if format is Format.MARKDOWN else table.as_json(found))
