"""What one call of cilint asks for, with its configuration applied."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence, Set
from pathlib import Path
from typing import NamedTuple

from cilint.engine import configuration, selection
from cilint.engine.configuration import Configuration
from cilint.engine.paths import PathLike, locate
from cilint.model.trace import Sampling
from cilint.rules import families

Paths = Iterable[PathLike] | PathLike
Names = Iterable[str] | str
Progress = Callable[[str], None]


def unheard(_stage: str) -> None:
    """Progress that nobody watches."""


class Call(NamedTuple):
    root: Path
    places: Sequence[str]
    configuration: Configuration
    chosen: Set[str]  # rules
    progress: Progress
    sampling: Sampling = Sampling.COVERING


def prepare(
    paths: Paths,
    *,
    select: Names = (),
    ignore: Names = (),
    config_file: PathLike | None = None,
    progress: Progress = unheard,
    every_leg: bool = False,
) -> Call:
    """`select` replaces the configuration's choice of rules, and `ignore` narrows either."""
    selected, ignored = selection.rules_named(select), selection.rules_named(ignore)
    root, places = locate([paths] if isinstance(paths, str | os.PathLike) else list(paths))
    settings = configuration.load(root, config_file)
    if not selected:
        selected = selection.rules_named(settings.select) or set(families())
        selected -= selection.rules_named(settings.ignore)
    sampling = Sampling.NONE if every_leg else Sampling.COVERING
    return Call(root, places, settings, selected - ignored, progress, sampling)
