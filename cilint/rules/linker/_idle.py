"""Choices of a linker that pass without a word, and leave GNU ld in place."""

from __future__ import annotations

from cilint.facts import linkers
from cilint.model.events.builds import Build, Compile
from cilint.model.finding import Report, Severity
from cilint.model.trace import Trace
from cilint.readings.link_flags import runs_cmake
from cilint.readings.linkers import linker_of, requests
from cilint.rules import Reports
from cilint.rules.linker._idle_options import cmake_linker, for_no_target, unheeded
from cilint.rules.linker._idle_variables import late_flags, unread_by_cmake, unread_by_compiler


def idle_choices(trace: Trace, work: Build | Compile) -> Reports:
    found = list(unheeded(work))
    if isinstance(work, Build) and runs_cmake(work):
        found += late_flags(trace, work)
        if work.configures:
            found += (*cmake_linker(work), *unread_by_cmake(trace, work), *for_no_target(work))
    elif isinstance(work, Compile) and work.links:
        found += unread_by_compiler(trace, work)
    for idle in found if found and _nothing_else_chooses(trace, work) else ():
        if idle.linker.name != linkers.GNU_LD:
            yield Report(
                Severity.WARNING,
                idle.message,
                at=idle.at,
                event=work,
                label="no effect",
                related=[idle.evidence, (work, "the build")],
                consequence=f"unless the machine's ld is {idle.linker.name}, GNU ld will link",
                suggestion=idle.suggestion,
                subject="idle",
                on_any_leg=True,
                fix=idle.fix,
            )


def _nothing_else_chooses(trace: Trace, work: Build | Compile) -> bool:
    if used := linker_of(work):
        return used.name == linkers.GNU_LD
    # The caller of a lone CMake project may pass anything, which mends nothing in the project.
    is_lone = trace.leg.system == "lone" and trace.leg.path.endswith("CMakeLists.txt")
    return is_lone and not requests(work)
