from __future__ import annotations

from cilint.facts import linkers
from cilint.facts.flag_values import plain_meaning
from cilint.model.events.builds import Build
from cilint.model.finding import Fix, Report, Severity
from cilint.model.setting import Setting
from cilint.model.trace import Trace
from cilint.model.value import Value
from cilint.readings.link_flags import is_on
from cilint.rules import Reports, rule
from cilint.rules.linker._advice import switch_on, use_lld
from cilint.rules.linker._builds import LargeBuild, large_builds_with_gnu_ld
from cilint.source.text import Edit

FEW_JOBS = 2


@rule(
    summary="A debug build of LLVM or Triton runs many GNU ld links at once",
    why="""
        With debug information, each of LLVM's and Triton's tools takes gigabytes to link. The
        links come together near the end of the build, as many at once as there are jobs, and the
        kernel kills `ld`. Both projects can limit link jobs apart from compile jobs.

        Left alone: a build with a limit on link jobs, with one or two jobs in all, with shared
        libraries or split debug information, or with another linker.
    """,
    example="""
        === ci/triton.sh
         git clone --branch v3.5.0 https://github.com/triton-lang/triton
         export DEBUG=1 MAX_JOBS=16
        +export TRITON_PARALLEL_LINK_JOBS=1 TRITON_BUILD_WITH_CLANG_LLD=true
         pip install -v ./triton
    """,
    sources=[
        "https://github.com/llvm/llvm-project/issues/56792",
        "https://github.com/triton-lang/triton/pull/5212",
    ],
    supersedes=["slow-linker"],
)
def check(trace: Trace) -> Reports:
    for large in large_builds_with_gnu_ld(trace):
        build, project = large.configure, large.project
        debug = _debug_setting(large) if project.link_job_caps else None
        if not debug or _spares_memory(large) or not _runs_many_jobs(large):
            continue
        cap = f"{project.link_job_caps[0]}=1"
        limit = f"set {cap}" if build.is_python else f"add -D{cap}"
        yield Report(
            Severity.WARNING,
            f"a debug build of {project.title} is linked by GNU ld, with no limit on link jobs",
            at=debug,
            event=build,
            label="this adds debug information",
            related=[(build, "the build"), (_jobs(large), "this many links may run at once")],
            consequence="unless the machine has gigabytes of memory for each job, ld will be"
            " killed near the end of the build",
            suggestion=f"{limit}; for speed, also {use_lld(build, project)}",
            subject=project.name,
            fix=_limit(large, cap),
        )


def _limit(large: LargeBuild, cap: str) -> Fix | None:
    """It comes with lld, since the build would otherwise still have a slow linker."""
    build = large.configure
    lld = switch_on(build, large.project)
    if not lld or lld.edits[0].span.text:
        return None
    span, text = lld.edits[0]
    return Fix((Edit(span, text + (f"{cap} " if build.is_python else f" -D{cap}")),), safe=False)


def _debug_setting(large: LargeBuild) -> Setting | None:
    build, names = large.configure, linkers.cmake()
    default = build.scene.setting(names.build_type) if build.frontend == "cmake" else None
    if kind := build.defines.get(names.build_type) or default:
        return kind if kind.text.lower() in names.debug_types else None
    switches = large.project.debug_switches if build.is_python else ()
    settings = (one for name in switches for one in build.scene.settings(name))
    return next((one for one in settings if is_on(one, large.project.name)), None)


def _spares_memory(large: LargeBuild) -> bool:
    build = large.configure
    caps = (*large.project.link_job_caps, linkers.cmake().link_pool)
    switches = (*large.project.light_link_switches, large.project.one_link_switch or "")
    lighter = (one for name in switches if (one := build.defines.get(name)))
    is_light = any(plain_meaning(one.text) is not False for one in lighter)
    return is_light or not all(map(build.lacks, caps))


def _jobs(large: LargeBuild) -> Value | None:
    build = large.compile
    name = large.project.job_cap if build.is_python else None
    if build.frontend == "cmake":
        name = linkers.cmake().jobs
    settings = build.scene.settings(name) if name else []
    given = build.jobs or (settings[0].value if settings else None)
    flags = build.scene.setting("MAKEFLAGS") if _uses_make(build) else None
    return given or (flags and flags.value.search(r"-j *([^\s-]\S*|)", 1))


def _runs_many_jobs(large: LargeBuild) -> bool:
    jobs = _jobs(large)
    if jobs is None:
        return not _uses_make(large.compile)
    if "nproc" in str(jobs):
        return (large.compile.machine.runner.cores or FEW_JOBS + 1) > FEW_JOBS
    return jobs.known and jobs.text not in map(str, range(1, FEW_JOBS + 1))


def _uses_make(build: Build) -> bool:
    """It runs one job unless it is told otherwise."""
    is_ninja = build.generator is not None and "Ninja" in build.generator.text
    return build.frontend == "make" or (build.frontend == "cmake" and not is_ninja)
