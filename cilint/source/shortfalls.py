"""What a check left out: work past one of its limits, and work that a fault in cilint cut short."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from cilint.source.text import Span


class Limit(NamedTuple):
    message: str  # names the limit; docs/limits.md lists them
    span: Span


class Shortfalls:
    def __init__(self) -> None:
        self.limits: list[Limit] = []
        self.faults: list[str] = []
        self.exhausted = False  # the stack or memory ran out, which another run might not meet

    def past_limit(self, message: str, span: Span) -> None:
        self.limits.append(Limit(message, span))

    def failed(self, error: Exception, span: Span) -> None:
        """Record what was raised while the dry run was at `span`."""
        self.exhausted |= isinstance(error, RecursionError | MemoryError)
        if isinstance(error, RecursionError):
            self.past_limit("the nesting goes past the limit of the stack", span)
        elif isinstance(error, MemoryError):
            self.past_limit("the work goes past the limit of memory", span)
        elif os.environ.get("CILINT_DEBUG"):
            raise error
        elif (fault := f"the dry run failed at {span!r}: {error!r}") not in self.faults:
            self.faults.append(fault)

    @contextmanager
    def contained(self, span: Span) -> Iterator[None]:
        """What the block raises is recorded, and the work goes on after it."""
        try:
            yield
        except Exception as error:
            self.failed(error, span)
