"""Times whole runs of cilint, in turn with its peers, on real repositories.

    python scripts/benchmark.py REPOSITORY...    against zizmor, and actionlint with ShellCheck
    python scripts/benchmark.py --scaling        on generated input of two sizes

The first three columns run without the cache, and the next two with a full one.
A peer that is not on PATH is left out. Needs Linux or macOS, and a machine that is otherwise idle.
"""

from __future__ import annotations

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

WORKFLOWS = ".github/workflows"
MEGABYTE = 2**20 if sys.platform == "darwin" else 2**10  # in the unit of ru_maxrss
AFRESH = ["cilint", "check", "--no-cache"]
CONFIGURATION = 'ignore = ["runner-disk"]\n'
# An installed program has its bytecode.
UNSET = ("PYTHONDONTWRITEBYTECODE", "CILINT_NO_CACHE")
ENVIRONMENT = {name: text for name, text in os.environ.items() if name not in UNSET}


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def run(command: Sequence[str], folder: Path) -> Cost:
    start = time.perf_counter()
    quiet = subprocess.DEVNULL
    child = subprocess.Popen(command, cwd=folder, env=ENVIRONMENT, stdout=quiet, stderr=quiet)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if command[0] == "cilint" and child.returncode not in (0, 1):
        sys.exit(f"{' '.join(command)} exits with {child.returncode} in {folder}")
    return Cost(time.perf_counter() - start, usage.ru_maxrss / MEGABYTE)


def in_turn(commands: dict[str, list[str]], folder: Path, passes: int) -> dict[str, Cost]:
    """The median of the passes; taking turns spreads the machine's drift evenly."""
    runs = [{name: run(line, folder) for name, line in commands.items()} for _ in range(passes)]
    return {
        name: Cost(
            statistics.median(one[name].seconds for one in runs),
            max(one[name].megabytes for one in runs),
        )
        for name in commands
    }


def compare(repositories: Sequence[Path], passes: int, scratch: Path) -> None:
    (scratch / "cilint.toml").write_text(CONFIGURATION)
    commands = {
        "cilint": [*AFRESH, WORKFLOWS],
        "configured": [*AFRESH, WORKFLOWS, "--config", str(scratch / "cilint.toml")],
        "whole": AFRESH,
        "cached": ["cilint", "check", WORKFLOWS],
        "hook again": ["cilint", "check"],
        "zizmor": ["zizmor", "--offline", WORKFLOWS],
        "actionlint": ["actionlint", "-shellcheck", "shellcheck"],
    }
    commands = {name: line for name, line in commands.items() if shutil.which(line[0])}
    if not shutil.which("shellcheck"):
        commands.pop("actionlint", None)

    def show(title: str, figures: Sequence[float]) -> None:
        print(f"{title[:44]:44}", *(f"{figure:10.2f}" for figure in figures), flush=True)

    print(f"{'seconds':44}", *(f"{name:>10}" for name in commands))
    rows = []
    for repository in (one for one in repositories if (one / WORKFLOWS).is_dir()):
        for name in ("cached", "hook again"):
            run(commands[name], repository)
        rows.append(in_turn(commands, repository, passes))
        show(repository.name, [cost.seconds for cost in rows[-1].values()])
    if not rows:
        sys.exit(f"none of these folders has {WORKFLOWS}")
    for title, choose in (("median", statistics.median), ("slowest", max)):
        show(title, [choose(row[name].seconds for row in rows) for name in commands])
    show("most megabytes", [max(row[name].megabytes for row in rows) for name in commands])


def workflow(legs: int = 1, lines: int = 20) -> str:
    script = "".join(
        f'          NAME_{line % 50}="{line}"; nvcc -arch=sm_90 -c "k$NAME_{line % 50}.cu"\n'
        for line in range(lines)
    )
    return (
        "on: push\njobs:\n  build:\n    runs-on: ubuntu-24.04\n"
        "    container: nvidia/cuda:12.8.1-devel-ubuntu24.04\n"
        f"    strategy: {{matrix: {{variant: {list(range(legs))}}}}}\n"
        f"    steps:\n      - run: |\n{script}"
    )


UNCHECKED = "          python report.py | tee -a log\n"  # rules ask what becomes of its status
GROWTH: dict[str, Callable[[int], list[str]]] = {
    "workflows": lambda times: [workflow()] * 25 * times,
    "legs": lambda times: [workflow(legs=25 * times)],
    "unchecked commands": lambda times: [workflow(lines=1) + UNCHECKED * 200 * times],
    "script length": lambda times: [workflow(lines=300 * times)],
}


def scale(passes: int, scratch: Path) -> None:
    for name, texts in GROWTH.items():
        seconds = []
        for times in (1, 10):
            root = scratch / f"{name} {times}"
            (root / WORKFLOWS).mkdir(parents=True)
            (root / ".git").mkdir()
            for number, text in enumerate(texts(times)):
                (root / WORKFLOWS / f"{number}.yml").write_text(text)
            seconds.append(in_turn({name: AFRESH}, root, passes)[name].seconds)
        small, large = seconds
        print(f"10 times the {name}: {small:.2f} s, then {large:.2f} s: {large / small:.1f} times")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("repositories", nargs="*", type=Path, metavar="REPOSITORY")
    parser.add_argument("--scaling", action="store_true")
    parser.add_argument("--passes", type=int, default=3)
    options = parser.parse_args()
    if not options.repositories and not options.scaling:
        parser.error("name some repositories, or give --scaling")
    with tempfile.TemporaryDirectory() as scratch:
        ENVIRONMENT["CILINT_CACHE_DIR"] = f"{scratch}/cache"
        if options.repositories:
            compare(options.repositories, options.passes, Path(scratch))
        if options.scaling:
            scale(options.passes, Path(scratch))


if __name__ == "__main__":
    main()
