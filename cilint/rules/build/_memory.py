"""How much memory a build has."""

from __future__ import annotations

import re
from typing import NamedTuple

from cilint.model.events.builds import Build, SwapAdded
from cilint.model.events.settings import ActionUsed
from cilint.model.finding import Place
from cilint.model.trace import Trace
from cilint.model.value import Value

KILLED = "the job may be killed for want of memory, with no error from the compiler"
AMPLE_GB = 64  # also what a machine of an unknown size is allowed

_SIZE = re.compile(r"([0-9]{1,15}(?:\.[0-9]{1,9})?) ?([kmgt]?)i?b?", re.IGNORECASE)
_GB = {"k": 2**-20, "m": 2**-10, "g": 1, "t": 2**10}


class Memory(NamedTuple):
    gb: float
    origin: Place
    is_a_limit: bool  # of a container, which still sees every core of its host


def memory_of(trace: Trace, build: Build) -> Memory | None:
    """With any swap that the job adds; None if unknown."""
    machine = build.machine
    container = machine.container
    if container and (limit := container.option("memory-swap") or container.option("memory")):
        size = _gigabytes(limit, bare=2**-30)
        return Memory(size, limit, is_a_limit=True) if size else None
    if not machine.runner.memory_gb or trace.before(build, SwapAdded):
        return None
    total = machine.runner.memory_gb
    for action in trace.before(build, ActionUsed):
        in_megabytes = action.parameters.get("swap-mb")
        if action.role == "swap" or in_megabytes:
            given = in_megabytes or action.parameters.get("size")
            added = _gigabytes(given, bare=_GB["m" if in_megabytes else "g"])
            if added is None:
                return None
            total += added
    return Memory(total, machine.label_span, is_a_limit=False)


def _gigabytes(size: Value | None, *, bare: float) -> float | None:
    found = _SIZE.fullmatch(size.text) if size else None
    return float(found[1]) * _GB.get(found[2].lower(), bare) if found else None
