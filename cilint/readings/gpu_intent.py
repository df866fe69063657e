"""Whether a build that falls back to the CPU was meant for a GPU."""

from __future__ import annotations

import re

from cilint.facts import flag_patterns
from cilint.facts.local import flag_table
from cilint.model.events.builds import Build, CpuFallback
from cilint.model.events.packages import PackageInstall
from cilint.model.trace import Trace

_CPU = re.compile(r"(?i)(?<![a-z])cpu(?![a-z])")


def says_cpu(name: str) -> bool:
    return bool(_CPU.search(name))


def is_meant_for_gpu(trace: Trace, build: Build, fallback: CpuFallback) -> bool:
    if trace.cpu_choice or _is_called_cpu(trace, build) or _is_also_built_for_gpu(trace, build):
        return False
    if fallback.is_define and not build.project.known:
        # A project's own CI often builds its CPU variant in the same image; targets show intent.
        return any(row.arch_list for name in build.defines for row in flag_table().find(name))
    if fallback.is_define and (_names_an_accelerator(build) or _may_be_a_wheel(trace, build)):
        return False
    if toolkit := build.scene.toolkit(fallback.backend):
        return toolkit.compiler is not False
    return fallback.is_define and build.backend_origin is not None


def _is_also_built_for_gpu(trace: Trace, build: Build) -> bool:
    return any(
        other.gpu is not False and other.configures and other.project.name == build.project.name
        for other in trace.all(Build)
    )


def _is_called_cpu(trace: Trace, build: Build) -> bool:
    """By its job, step or matrix row. A runner's label tells only where it is built."""
    labels = {label.text for label in trace.machine.labels}
    names = [value.text for value in trace.leg.matrix.values() if value.text not in labels]
    names += [trace.leg.job, build.site.step.name if build.site.step else ""]
    return any(map(says_cpu, names))


def _names_an_accelerator(build: Build) -> bool:
    return any(flag_patterns.is_other_accelerator(name) for name in build.defines)


def _may_be_a_wheel(trace: Trace, build: Build) -> bool:
    installs = trace.before(build, PackageInstall)
    if not installs or installs[-1].span != build.span or build.project.root:
        return False
    indexes = installs[-1].indexes
    return bool(indexes.main or indexes.extra or indexes.links)
