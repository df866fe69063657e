from __future__ import annotations

from collections.abc import Iterator

from cilint.facts import cuda
from cilint.facts.script_names import may_drive_a_build
from cilint.model.events.builds import Build
from cilint.model.finding import Fix, Report, Severity
from cilint.model.machine import Backend
from cilint.model.project import LateDefault
from cilint.model.trace import Survey, Trace
from cilint.readings.toolkits import compiling_toolkit
from cilint.rules import survey_rule
from cilint.source.text import Edit, Span


@survey_rule(
    summary="A CMake default for the GPU targets comes too late to apply",
    why="""
        `project(... CUDA)` and `enable_language()` fill the list of targets with the compiler's
        default. After that, `if(NOT DEFINED ...)` is never true and `set(... CACHE ...)` changes
        nothing, so the build holds one old target instead of those listed. `find_package(hip)`
        reads `GPU_TARGETS` once, and no later `set()` reaches it.

        It is a note where the list is only nvcc's own default, where it is not sure to be
        reached and no GPU source is in sight, and where a program of the repository, such as a
        Cargo build script, may give the targets.

        Left alone: a plain `set()` of the CUDA targets, and builds that are given their targets
        with `-D`.
    """,
    example="""
        === CMakeLists.txt
         cmake_minimum_required(VERSION 3.24)
        +set(CMAKE_CUDA_ARCHITECTURES "80;90" CACHE STRING "GPU targets")
         project(scan LANGUAGES CXX CUDA)
        -set(CMAKE_CUDA_ARCHITECTURES "80;90" CACHE STRING "GPU targets")
         add_library(scan scan.cu)
    """,
    sources=[
        "CMake's policy CMP0104 and its CMakeDetermineCUDACompiler.cmake",
        "https://github.com/ROCm/clr, hipamd/hip-config-amd.cmake.in",
    ],
)
def check(survey: Survey) -> Iterator[tuple[Trace, Report]]:
    # A lone project may keep its GPU part behind an option, and so not count as GPU work.
    for trace in survey.traces:
        for build in trace.all(Build):
            is_told = build.defines_known or trace.leg.system == "lone"
            if build.configures and build.project.cmake and is_told and not build.project.edited:
                for late in build.project.cmake.late_defaults:
                    is_idle = _may_change_nothing(build, late) or _may_be_given(survey, trace, late)
                    yield (
                        trace,
                        _report(build, late, Severity.NOTE if is_idle else Severity.WARNING),
                    )


def _may_change_nothing(build: Build, late: LateDefault) -> bool:
    cmake, toolkit = build.project.cmake, compiling_toolkit(build, Backend.CUDA)
    if cmake and not cmake.gpu_source_count and not late.certain:
        return True
    return f"sm_{late.value.text}" in cuda.default_targets(toolkit and toolkit.version)


def _may_be_given(survey: Survey, trace: Trace, late: LateDefault) -> bool:
    """A project that no pipeline is seen to configure may have a program that does."""
    places = survey.mentions(late.variable) if trace.leg.system == "lone" else ()
    return any(may_drive_a_build(span.path) for span in places)


def _report(build: Build, late: LateDefault, severity: Severity) -> Report:
    call = f"{late.filler}()"
    effect = "is never reached" if late.guard else "has no effect"
    return Report(
        severity,
        f"this default for {late.variable} {effect}",
        at=late.span,
        event=build,
        label=f"after {call}",
        related=[
            (late.filled_by, "the targets are settled here"),
            (late.guard, "so this is never true"),
        ],
        consequence=f"without -D{late.variable}, only the default target will be built",
        suggestion=f"move it above {call}",
        subject=late.variable,
        on_any_leg=True,
        fix=late.movable and _moved_above(late.movable, late.filled_by),
    )


def _moved_above(block: Span, call: Span) -> Fix | None:
    file = block.file
    if call.file is not file or call.end > block.start:
        return None
    first, above = (file.text.rfind("\n", 0, span.start) + 1 for span in (block, call))
    indentation = file.text[above : call.start]
    # At another depth it may stand under a condition that the call does not.
    is_level = file.text[first : block.start] == indentation and not indentation.strip()
    if not is_level or not file.text.startswith("\n", block.end):
        return None
    lines = Span(file, first, block.end + 1)
    return Fix((Edit(Span(file, above, above), lines.text), Edit(lines, "")), safe=False)
