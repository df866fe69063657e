"""Spares the dry run of legs that would tell little that is new.

A job whose legs have all been for the CPU is run once for each value of each axis, not for each
combination, and not even that once it has grown long. Of a long GPU job's rows that differ only
in their Python version or shard, one is run. A job that has grown very long, over all its callers,
runs only the rows that bring a new pair of values, then only those with a new value, and in the end
only those whose new value speaks of GPUs.
"""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Mapping
from itertools import combinations

from cilint.facts.flag_patterns import speaks_of_gpus
from cilint.model.trace import Leg, Sampling, Trace
from cilint.model.value import Value

# In commands.
LONG_LEG = 800
LONG_SHARD = 100
LONG_CPU_JOB = 400
PAIRS_FROM = 2000
VALUES_FROM = 6000
GPU_VALUES_FROM = 15_000

_PYTHON = re.compile(r"(?i)(.*[-_.])?py(thon)?([-_]?ver(sion)?)?")
_SHARD = re.compile(r"(?i)(.*[-_.])?(shard|split)([-_]?i[dn]\w*)?")
_INPUT = "inputs."

Row = frozenset[tuple[str, str]]


def row_of(leg: Leg, machine: Iterable[Value], inputs: Mapping[str, Value]) -> Row:
    axes = [(key, value.text) for key, value in leg.matrix.items()]
    axes += ((_INPUT + name, value.text) for name, value in inputs.items())
    return _without(_SHARD, frozenset([("", " ".join(one.text for one in machine)), *axes]))


def _without(axis: re.Pattern[str], row: Row) -> Row:
    return frozenset(pair for pair in row if not axis.fullmatch(pair[0]))


class _Coverage:
    """The values that a job has been run with, whoever called its workflow."""

    def __init__(self) -> None:
        self.commands = 0
        self._values: set[tuple[str, str]] = set()
        self._pairs: set[tuple[tuple[str, str], ...]] = set()

    def add(self, row: Row, commands: int) -> None:
        self.commands += commands
        self._values |= row
        self._pairs.update(combinations(sorted(row), 2))

    def has_enough_of(self, row: Row) -> bool:
        if self.commands > GPU_VALUES_FROM:
            return not any(speaks_of_gpus(f"{key} {text}") for key, text in row - self._values)
        if self.commands <= PAIRS_FROM or not row <= self._values:
            return False
        return self.commands > VALUES_FROM or self._pairs.issuperset(combinations(sorted(row), 2))


class Sampler:
    """For the legs of one job under one title. The first always runs."""

    def __init__(self, sampling: Sampling, coverage: _Coverage) -> None:
        self._sampling = sampling
        self._coverage = coverage
        self._run: list[Trace] = []
        self._rows: dict[Row, Trace] = {}

    def stand_in(self, row: Row, *, has_outputs: bool = False) -> Trace | None:
        """A leg that has run, and spares this row its own run."""
        if not self._run or self._sampling is Sampling.NONE:
            return None
        is_covered = self._sampling is Sampling.COVERING and self._coverage.has_enough_of(row)
        if has_outputs and not (is_covered and self._coverage.commands > GPU_VALUES_FROM):
            return None  # later jobs may need them
        major = _without(_PYTHON, row)
        like = self._twin(row, LONG_SHARD) or self._twin(major, LONG_LEG) or self._on_cpu(major)
        return like or (self._run[0] if is_covered else None)

    def ran(self, row: Row, trace: Trace) -> None:
        self._run.append(trace)
        self._rows.setdefault(row, trace)
        self._rows.setdefault(_without(_PYTHON, row), trace)
        self._coverage.add(row, trace.commands)

    def _twin(self, row: Row, commands: int = -1) -> Trace | None:
        twin = self._rows.get(row)
        return twin if twin and twin.commands > commands else None

    def _on_cpu(self, row: Row) -> Trace | None:
        if any(trace.is_gpu for trace in self._run):
            return None
        new = row.difference(*self._rows)
        is_long = sum(trace.commands for trace in self._run) > LONG_CPU_JOB
        # An input may be a whole script, so a new one always runs.
        if any(key.startswith(_INPUT) for key, _ in new) or (new and not is_long):
            return None
        axes = (f"{key} {text}" for key, text in row if not key.startswith(_INPUT))
        return None if any(map(speaks_of_gpus, axes)) else self._twin(row) or self._run[0]


class Samplers:
    """Those of one repository."""

    def __init__(self, sampling: Sampling = Sampling.COVERING) -> None:
        self._sampling = sampling
        self._coverages: dict[Hashable, _Coverage] = {}
        self._samplers: dict[Hashable, Sampler] = {}

    def of(self, leg: Leg) -> Sampler:
        key = (leg.span, leg.title)
        if key not in self._samplers:
            job = (leg.span, leg.job.rpartition(" / ")[2])  # a modelled workflow has one span
            coverage = self._coverages.setdefault(job, _Coverage())
            self._samplers[key] = Sampler(self._sampling, coverage)
        return self._samplers[key]
