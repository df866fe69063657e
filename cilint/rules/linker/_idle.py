"""Choices of a linker that pass without a word, and leave GNU ld in place."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from cilint.facts import cmake, linkers, projects
from cilint.facts.linkers import Linker
from cilint.model.events.base import Gap
from cilint.model.events.builds import Build, Compile
from cilint.model.events.runs import Run
from cilint.model.files import Program
from cilint.model.finding import Fix, Place, Report, Severity
from cilint.model.setting import Scope, Setting
from cilint.model.trace import Trace
from cilint.model.value import Value
from cilint.model.version import dotted
from cilint.readings.link_flags import (
    cmake_settings,
    define_span,
    kind_of,
    linked_kinds,
    runs_cmake,
    settles_link,
)
from cilint.readings.linkers import (
    choices_in,
    cmake_version,
    is_idle,
    linker_of,
    reads_linker_type,
    requests,
)
from cilint.rules import Reports
from cilint.source.text import Edit

_OTHER_BUILD_SYSTEMS = ("configure", "autogen.sh", "meson", "bazel", "scons")
_LINK_COMMANDS = ("_EXECUTABLE", "_SHARED_LIBRARY")  # as in CMAKE_CXX_LINK_EXECUTABLE


class Idle(NamedTuple):
    at: Setting | Value
    linker: Linker
    message: str
    suggestion: str
    evidence: tuple[Place, str] = (None, "")
    fix: Fix | None = None


def idle_choices(trace: Trace, work: Build | Compile) -> Reports:
    found = list(_unheeded(work))
    if isinstance(work, Build) and runs_cmake(work):
        found += _late_flags(trace, work)
        if work.configures:
            found += (*_cmake_linker(work), *_variables(trace, work), *_for_no_target(work))
    elif isinstance(work, Compile) and work.links:
        found += _variable_for_compiler(trace, work)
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


def _what_works(work: Build | Compile, linker: Linker) -> str:
    names, known = linkers.cmake(), None
    if isinstance(work, Build) and work.frontend == "cmake":
        known = projects.by_name(work.project.known or "")
        if known and known.name == "llvm":
            return f"-D{names.named_linker}={linker.option}"
        if reads_linker_type(work):
            return f"-D{names.linker_type}={linker.cmake_type}"
    return f"{linkers.variables().link}={linkers.options().use}{linker.option}"


def _instead(work: Build | Compile, linker: Linker) -> str:
    setting = _what_works(work, linker)
    verb = "pass" if setting.startswith("-") else "export"
    return f"{verb} {setting} instead, with {linker.name} installed"


def _unheeded(work: Build | Compile) -> Iterator[Idle]:
    for choice in requests(work) if settles_link(work) else ():
        linker, origin = linkers.named_in(choice.name), choice.origin
        if not linker or not origin or not is_idle(work, choice):
            continue
        if origin.text.startswith("-Wl,"):
            span, right = origin.literal_span, origin.text.removeprefix("-Wl,")
            fix = span and Fix((Edit(span, right),), safe=False)
            yield Idle(origin, linker, f"clang does not act on {origin}", f"write {right}", fix=fix)
        elif choice.setting and (version := cmake_version(work)):
            first = dotted(cmake.first_release(cmake.LINKER_TYPE))
            program = work.scene.program("cmake")
            yield Idle(
                choice.setting,
                linker,
                f"CMake {dotted(version)} does not read {choice.setting.name}",
                f"install CMake {first} or newer, or export {_what_works(work, linker)}",
                (program.origin if isinstance(program, Program) else None, "the CMake on this leg"),
            )


def _linker_in(setting: Setting) -> Linker | None:
    """By the program's name alone, as a folder may be named after another linker."""
    return linkers.named_in(str(setting.value).rpartition("/")[2])


def _cmake_linker(build: Build) -> Iterator[Idle]:
    name, project = linkers.cmake().linker, build.project.cmake
    setting = cmake_settings(build).get(name)
    if not setting and project and (item := project.settings.get(name)) and item.certain:
        setting = Setting(name, item.value)
    if project and any(key.endswith(_LINK_COMMANDS) for key in project.settings):
        return  # its own command for linking may call it
    if setting and (linker := _linker_in(setting)):
        span, right = define_span(build, setting), _what_works(build, linker)
        fix = Fix((Edit(span, right),), safe=False) if span and right[0] == "-" else None
        message = f"{name} does not choose the linker: the compiler does"
        yield Idle(setting, linker, message, _instead(build, linker), fix=fix)


def _for_no_target(build: Build) -> Iterator[Idle]:
    for setting in build.defines.values():
        if (kind := kind_of(setting)) and kind not in linked_kinds(build):
            for choice in choices_in(setting.value):
                if linker := linkers.named_in(choice.name):
                    message = (
                        f"{setting.name} is for libraries, and the project links only programs"
                    )
                    yield Idle(setting, linker, message, _instead(build, linker))


def _variables(trace: Trace, build: Build) -> Iterator[Idle]:
    for name in (linkers.variables().linker, linkers.cmake().linker_type):
        setting = build.scene.setting(name)
        if not setting or setting.scope is Scope.MACHINE:
            continue
        # Python's build backends may hand variables of CMake's on to it.
        if name == linkers.cmake().linker_type and build.frontend != "cmake":
            continue
        linker = _linker_in(setting)
        if linker and not _may_be_for_another(trace, setting):
            message = f"CMake does not read {name} from the environment"
            yield Idle(setting, linker, message, _instead(build, linker))


def _variable_for_compiler(trace: Trace, call: Compile) -> Iterator[Idle]:
    setting = call.scene.setting(linkers.variables().linker)
    if not setting or setting.scope is Scope.MACHINE or not (linker := _linker_in(setting)):
        return
    # What is not followed, or whatever comes after a lone file, may read it.
    has_no_other_reader = trace.leg.system != "lone" and not trace.all(Gap)
    is_for_it = setting.scope is Scope.COMMAND or has_no_other_reader
    if is_for_it and not _may_be_for_another(trace, setting):
        options = linkers.options()
        passed = f"{options.nvcc_pass} " if call.family == "nvcc" else ""
        remedy = f"pass {passed}{options.use}{linker.option} instead, with {linker.name} installed"
        yield Idle(setting, linker, f"{call.compiler} does not read {setting.name}", remedy)


def _may_be_for_another(trace: Trace, setting: Setting) -> bool:
    """Whether a build system that may read the variable sees it too."""
    builds = [one for one in trace.all(Build) if one.native is not False and not runs_cmake(one)]
    runs = [run for run in trace.all(Run) if run.program.endswith(_OTHER_BUILD_SYSTEMS)]
    return any(one.scene.setting(setting.name) == setting for one in (*builds, *runs))


def _late_flags(trace: Trace, build: Build) -> Iterator[Idle]:
    name, first = linkers.variables().link, build.first_configure
    setting = build.scene.setting(name)
    if not first or not setting:
        return
    for choice in choices_in(setting.value):
        linker = linkers.named_in(choice.name)
        if linker and not _is_read_anywhere(trace, setting):
            yield Idle(
                setting,
                linker,
                f"{name} is set after CMake has configured the folder",
                f"set {name} before the first configure",
                (first, f"CMake reads {name} only here"),
            )


def _is_read_anywhere(trace: Trace, setting: Setting) -> bool:
    fresh = (one for one in trace.all(Build) if one.configures and not one.first_configure)
    return any(one.scene.setting(setting.name) == setting for one in fresh)
