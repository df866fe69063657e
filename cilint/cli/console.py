"""Standard output and standard error."""

from __future__ import annotations

import os
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, TextIO

import typer

from cilint.engine.errors import UsageError
from cilint.output.terminal import Palette, harmless


class Color(StrEnum):
    AUTO = "auto"
    ALWAYS = "always"
    NEVER = "never"


ColorOption = Annotated[Color, typer.Option("--color", help="When to use colour.")]
ConfigOption = Annotated[
    Path | None, typer.Option("--config", metavar="FILE", help="Read this, not .cilint.toml.")
]
EveryLegOption = Annotated[
    bool, typer.Option("--every-leg", help="Dry-run every leg of long jobs, not a sample.")
]
Paths = Annotated[
    list[Path] | None,
    typer.Argument(
        metavar="[PATH]...",
        readable=False,  # a file that cannot be read is a finding
        help="Files or folders; by default the whole repository.",
    ),
]


def is_terminal(stream: TextIO | None) -> bool:
    """A stream is None if it was closed when cilint started."""
    return bool(stream and stream.isatty()) and os.environ.get("TERM") != "dumb"


def palette(color: Color) -> Palette:
    if color is not Color.AUTO:
        return Palette(coloured=color is Color.ALWAYS)
    wanted = is_terminal(sys.stdout) or bool(os.environ.get("FORCE_COLOR"))
    return Palette(coloured=wanted and not os.environ.get("NO_COLOR"))


def show(text: str) -> None:
    """A reader that has gone away, as `head` does, is no error."""
    if not sys.stdout:
        return
    try:
        sys.stdout.buffer.write(text.encode(sys.stdout.encoding or "utf-8", "replace"))
        sys.stdout.buffer.flush()
    except OSError as error:
        _abandon(sys.stdout)
        if not isinstance(error, BrokenPipeError):
            raise UsageError(f"standard output cannot be written: {error.strerror}") from None


def _abandon(stream: TextIO) -> None:
    """Or Python would flush it again as it exits, and fail with a code of its own."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def is_standard_output(file: Path) -> bool:
    """`/dev/stdout` may lead to a log, which must not be replaced."""
    return file.as_posix() in ("-", "/dev/stdout")


def deliver(report: str, file: Path | None) -> None:
    if file is None:
        show(report)
    else:
        from cilint.engine.writing import write

        write(file, report)


def remark(message: str) -> None:
    if not sys.stderr:
        return
    try:
        print(harmless(message), file=sys.stderr)
    except OSError:
        _abandon(sys.stderr)


def complain(message: str) -> None:
    remark(f"cilint: {message}")
