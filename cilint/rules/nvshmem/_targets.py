"""The lists of targets for which a command compiles NVSHMEM's device code."""

from __future__ import annotations

from collections.abc import Iterator

from cilint.facts import cmake
from cilint.facts.target_lists import grammars
from cilint.model.events.builds import Build, Compile
from cilint.model.finding import Place
from cilint.model.project import Target
from cilint.model.trace import Trace
from cilint.readings.nvshmem import (
    device_calls,
    device_library,
    device_targets,
    linked_by_setup_py,
    switch_of,
)
from cilint.readings.target_lists import TargetList, read_list
from cilint.readings.targets import targets_of


def device_lists(trace: Trace, work: Build | Compile) -> Iterator[tuple[Place, TargetList]]:
    """Each with what shows that NVSHMEM is used."""
    use: Place
    if isinstance(work, Compile):
        call = next(filter(None, device_calls(trace, work).values()), None)
        use = (device_library(work) or call) if work.family == "nvcc" else None
    elif work.project.known == "nvshmem" and work.configures:
        use = work
    elif work.project.cmake and work.project.known != "pytorch":
        for target, library in device_targets(work):
            yield from ((library.value, one) for one in _lists_of(work, target))
        return
    else:
        use = switch_of(work) or linked_by_setup_py(trace, work)
    yield from ((use, one) for one in (targets_of(work) if use else ()) if not one.filtered)


def _lists_of(build: Build, target: Target) -> list[TargetList]:
    given = [one for one in targets_of(build) if one.certain and not one.filtered]
    name = cmake.names().architectures
    own = target.properties.get(name)
    if not own:
        return given
    if not own.certain:
        return []
    if own.span != target.span:  # a later command sets the property
        return [read_list(grammars()["cmake-cuda"], name, own.value)]
    return [one for one in given if one.value.text == own.value.text]
