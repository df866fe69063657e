"""How much work a leg may do. It is counted in words, at the cost of expanding one."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from cilint.model.trace import Leg
from cilint.model.value import Value
from cilint.source.repository import Repository

MOST_WORK = 500_000  # for each leg
MOST_PIPELINE_WORK = 1_500_000  # for all the legs that one file starts
MOST_REPOSITORY_WORK = 5_000_000
MOST_RUNAWAYS = 2  # jobs that meet the limit for a leg; such work is slower and holds more memory
SPARE_WORK = 10_000  # for each pipeline or lone file that comes after the repository's limit
COMMAND_WORK = 10
STEP_WORK = 60


def work_of(text: Value) -> int:
    """Of making one copy."""
    return len(text.text) // 64 + len(text.pieces)


class OverBudget(Exception):
    """The leg has done as much work as it may. The message names the limit."""


class Budget(NamedTuple):
    work: int = MOST_WORK
    excess: str = f"the job goes past the work limit of {MOST_WORK} for a leg"


class Ledger:
    """The work of the legs that have finished."""

    def __init__(self) -> None:
        self._by_pipeline: Counter[str] = Counter()
        self._runaways: set[str] = set()
        self._total = 0
        self.of_lone_files = 0
        self.reading = 0  # of build files, since the last leg finished

    def budget_for(self, leg: Leg) -> Budget:
        if leg.title in self._runaways:  # the job's other legs would go the same way
            return Budget(0)
        spent = self._by_pipeline[leg.path]
        if len(self._runaways) >= MOST_RUNAWAYS:
            excess = f"the repository has {MOST_RUNAWAYS} jobs past the work limit for a leg"
            return Budget(SPARE_WORK - spent, f"{excess}, which leaves {SPARE_WORK} for a file")
        of_pipeline = Budget(
            MOST_PIPELINE_WORK - spent,
            f"the pipeline goes past the work limit of {MOST_PIPELINE_WORK}",
        )
        of_repository = Budget(
            max(MOST_REPOSITORY_WORK - self._total, SPARE_WORK - spent),
            f"the repository goes past the work limit of {MOST_REPOSITORY_WORK}",
        )
        return min(Budget(), of_pipeline, of_repository)

    def enter(self, leg: Leg, work: int) -> None:
        self._by_pipeline[leg.path] += work + self.reading
        self._total += work + self.reading
        self.reading = 0
        if leg.system == "lone":
            self.of_lone_files += work
        if work > MOST_WORK:
            self._runaways.add(leg.title)


def charge_reading(repository: Repository, work: int) -> None:
    """Legs share a reading of a Makefile or a CMake project, so it counts for no one leg."""
    repository.derive(Ledger, Ledger).reading += work
