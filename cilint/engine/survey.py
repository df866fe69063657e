"""Dry-runs what a call asks for."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import TypeVar

from cilint.dryrun.lone import run_unreached
from cilint.dryrun.pipeline_files import start_of
from cilint.dryrun.sampling import Samplers
from cilint.engine.targets import Targets
from cilint.model.trace import Sampling, Survey, Trace
from cilint.source.discovery import own_files
from cilint.source.repository import Repository
from cilint.source.text import InvalidFile, Span

F = TypeVar("F", bound=Callable[..., object])

_STACK_NEEDED = 6000  # scripts call scripts, and each call takes some twenty frames here
_NOT_SOURCE = re.compile(
    r"\.(png|jpe?g|gif|svg|pdf|ico|bin|pt|npy|npz|gz|zip|whl|so|a|o|co|csv|lock)$"
    r"|\.cilint-result$"
)
# A baseline, or a report left in the checkout, repeats the very names that are in doubt.
_OUR_OUTPUT = re.compile(r'\A\{\s*"version": \d+,\s*"findings":|"check_name":|"name": "cilint"')


def _with_a_large_frame(function: F) -> F:
    """CPython keeps frames in small chunks, and maps a new one whenever a call crosses an edge.

    That takes a fifth of a long dry run. One large frame gets a chunk that holds all below it.
    """
    function.__code__ = function.__code__.replace(co_stacksize=2**18)
    return function


@_with_a_large_frame
def survey(
    repository: Repository, targets: Targets, sampling: Sampling = Sampling.COVERING
) -> Survey:
    repository.derive(Samplers, partial(Samplers, sampling))
    traces: list[Trace] = []
    invalid: list[InvalidFile] = []
    # The limit is the whole process's: to put it back would cut another thread's check short.
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _STACK_NEEDED))
    for provider, paths in targets.pipelines:
        if paths:
            with repository.shortfalls.contained(start_of(repository, paths[0])):
                outcome = provider.run(repository, paths)
                traces += outcome.traces
                invalid += outcome.invalid
    if targets.whole:
        lone = run_unreached(repository, frozenset().union(*(one.files for one in traces)))
        traces += [trace for trace in lone if not targets.excludes(trace.leg.path)]
    return Survey(traces, invalid, cache(partial(_mentions, repository)))


def _mentions(
    repository: Repository, name: str, within: frozenset[str] | None = None
) -> Sequence[Span]:
    word = re.compile(rf"(?:(?<!\w)|(?<=-D)){re.escape(name)}(?!\w)")
    paths = own_files(repository) if within is None else sorted(within)
    files = (repository.skim(path) for path in paths if not _NOT_SOURCE.search(path))
    return [
        Span(file, *found.span())
        for file in files
        if file and name in file.text and not _OUR_OUTPUT.search(file.text)
        for found in word.finditer(file.text)
    ]
