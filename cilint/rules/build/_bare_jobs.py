"""`-j` with no number, under which Make starts every compile at once."""

from __future__ import annotations

import re

from cilint.facts import projects
from cilint.facts.script_names import is_kernel_source
from cilint.model.events.builds import Build
from cilint.model.finding import Fix, Report, Severity
from cilint.model.machine import System
from cilint.model.project import Recipe
from cilint.model.trace import Trace
from cilint.model.value import Value
from cilint.readings.source_builds import is_run_by_hand
from cilint.readings.targets import targets_of
from cilint.rules import Reports
from cilint.rules.build._jobs import ASSUMED_GB, DOUBT
from cilint.rules.build._memory import AMPLE_GB, KILLED, memory_of
from cilint.source.text import Edit

_FEW_SOURCES = 16
_HOST_GB = 0.5  # for a compile of C or C++
_HOST_SOURCE = re.compile(r"\.c(c|pp|xx)?$")
_EVERYTHING = re.compile(r"all|package|install(/strip)?")
_CHORES = frozenset({"clean", "test", "help", "doc", "docs"})


def unlimited(trace: Trace, build: Build, jobs: Value) -> Reports:
    severity = _by_size(trace, build) if _runs_make(build) and not build.load_limit else None
    if severity is None:
        return
    level = build.scene.setting(projects.job_cap_of("cmake"))
    empty = level if level and level.span == jobs.span else None
    span = jobs.span if jobs.span and jobs.span.text in ("-j", "--parallel") else None
    option = span.text if span else "-j"
    yield Report(
        severity,
        f"{option} with no number lets Make start every compile at once",
        at=span or build,
        event=build,
        label="no limit",
        related=[
            (build.first_configure, "configured for Make here"),
            (empty, "CMake passes -j for an empty value"),
        ],
        consequence=KILLED,
        suggestion=f"give a number, such as {option} 4",
        on_any_leg=True,
        fix=span and Fix((Edit(span.after, " 4"),), safe=False),
    )


def _runs_make(build: Build) -> bool:
    if build.frontend == "make":
        return True
    if build.generator:
        return build.generator.text.endswith("Makefiles") and "NMake" not in build.generator.text
    return build.first_configure is not None and build.machine.system is not System.WINDOWS


def _by_size(trace: Trace, build: Build) -> Severity | None:
    known = projects.by_name(build.project.known or "")
    project = build.project
    if _has_little_left(trace, build):
        return None
    sources = _sources(build)
    if known and known.large:
        is_heavy = build.gpu or (build.gpu is None and known.memory_hungry)
    elif len(sources) > _FEW_SOURCES:
        is_heavy = build.gpu is not False and _outgrows_memory(trace, build, sources)
    elif (sources and not _is_whole(build)) or _has_counted_all(build):
        return None
    else:
        may_be_for_gpu = build.gpu is None and (project.own or targets_of(build))
        return Severity.NOTE if build.gpu or may_be_for_gpu else None
    may_be_ninja = build.frontend == "cmake" and not (build.generator or build.defines_known)
    is_unsure = may_be_ninja or project.guessed or is_run_by_hand(trace, build)
    return Severity.WARNING if is_heavy and not is_unsure else Severity.NOTE


def _has_little_left(trace: Trace, build: Build) -> bool:
    """It only tidies or tests, or an earlier command has compiled all that it needs."""
    if build.goals and _CHORES.issuperset(build.goals):
        return True
    wanted = _sources(build).keys()
    for earlier in reversed(trace.before(build, Build)):
        if earlier.compiles and earlier.span != build.span and _is_same_tree(earlier, build):
            has_all = bool(wanted) and wanted <= _sources(earlier).keys()
            if "clean" in earlier.goals or _is_whole(earlier) or has_all:
                return "clean" not in earlier.goals and earlier.guard <= build.guard
        elif earlier.first_configure and earlier.first_configure is build.first_configure:
            break  # it is configured anew
    return False


def _is_same_tree(one: Build, other: Build) -> bool:
    if one.first_configure or other.first_configure:
        return one.first_configure is other.first_configure
    is_make = one.frontend == other.frontend == "make"
    return is_make and bool(one.project.root) and one.project == other.project


def _is_whole(build: Build) -> bool:
    return not build.goals or any(map(_EVERYTHING.fullmatch, build.goals))


def _sources(build: Build) -> dict[str, bool]:
    """Those that its goals are known to need, and whether each is GPU code."""
    cmake = build.project.cmake
    if not cmake:
        names = build.recipe.sources if build.recipe else ()
        return {name: is_kernel_source(name) for name in names}
    targets = {target.name: target for target in cmake.targets}
    waiting = list(targets if _is_whole(build) else build.goals)
    found: dict[str, bool] = {}
    while waiting:
        if target := targets.pop(waiting.pop(), None):
            texts = (one.value.text for one in target.sources)
            found |= {text: False for text in texts if _HOST_SOURCE.search(text)}
            found |= {one.value.text: True for one in target.gpu_sources}
            waiting += [one.value.text for one in target.libraries]
    return found


def _outgrows_memory(trace: Trace, build: Build, sources: dict[str, bool]) -> bool:
    """Host code alone is so light that its count proves nothing."""
    if not any(sources.values()):
        return False
    memory = memory_of(trace, build)
    gb = sum(ASSUMED_GB if is_gpu else _HOST_GB for is_gpu in sources.values())
    return gb >= (memory.gb if memory else AMPLE_GB) * DOUBT


def _is_small(recipe: Recipe) -> bool:
    """A make that a recipe starts inherits the -j, and may have any number of sources."""
    is_nested = any(line.text.search(r"make\b") for line in recipe.lines)
    return recipe.complete and 0 < len(recipe.sources) <= _FEW_SOURCES and not is_nested


def _has_counted_all(build: Build) -> bool:
    cmake = build.project.cmake
    if not cmake:
        return bool(build.recipe and _is_small(build.recipe))
    sources = [source.value for target in cmake.targets for source in target.sources]
    is_listed = all(source.known and "*" not in source.text for source in sources)
    return cmake.complete and cmake.source_count > 0 and is_listed
