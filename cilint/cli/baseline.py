from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from cilint.cli.console import ConfigOption, EveryLegOption, remark
from cilint.cli.progress import progress
from cilint.engine import baseline as baselines
from cilint.engine.call import prepare
from cilint.output.terminal import counted


def baseline(
    path: Annotated[
        Path | None, typer.Argument(metavar="[PATH]", help="Anywhere in the repository.")
    ] = None,
    file: Annotated[
        Path | None,
        typer.Option("--baseline", metavar="FILE", help=f"Write here, not to {baselines.FILE}."),
    ] = None,
    prune: Annotated[
        bool, typer.Option("--prune", help="Only drop stale entries; accept no new finding.")
    ] = False,
    every_leg: EveryLegOption = False,
    config: ConfigOption = None,
) -> None:
    """Accept today's findings, so that `check` reports only new ones."""
    from cilint.engine.checking import record_baseline

    with progress() as tell:
        call = prepare(path or (), config_file=config, progress=tell, every_leg=every_leg)
        count = record_baseline(call, file or call.root / baselines.FILE, prune=prune)
    remark(f"Wrote {counted(count, 'finding')} to {file or baselines.FILE}.")
