"""silent-cpu-build: a CMake project that takes CUDA only if it finds nvcc, where there is none."""

from __future__ import annotations

from cilint.facts.target_lists import grammars
from cilint.model.events.builds import Build
from cilint.model.finding import Report, Severity
from cilint.model.machine import Backend
from cilint.model.scene import Missing
from cilint.model.trace import Trace
from cilint.readings.gpu_compilers import may_be_supplied, names_a_compiler
from cilint.rules import Reports


def skipped_kernels(trace: Trace) -> Reports:
    for build in trace.all(Build):
        cmake, container = build.project.cmake, build.machine.container
        language = cmake.language("CUDA") if cmake and build.configures else None
        targets = build.defines.get(grammars()["cmake-cuda"].defines[0])
        if not (language and targets and targets.text and container) or language.certain:
            continue
        if build.defines_known and not trace.cpu_choice and _has_only_the_runtime(build):
            name = (cmake and cmake.name) or "this project"
            yield Report(
                Severity.WARNING,
                f"{name} will be built without CUDA",
                at=build,
                event=build,
                label="there is no nvcc",
                related=[
                    (container.reference, "this has no nvcc"),
                    (targets, "the job asks for GPU targets"),
                    (language.span, "CUDA is optional here"),
                ],
                consequence="unless the project then stops, it builds code for the CPU only",
                suggestion="build in the devel image, or install nvcc first",
                subject=name,
            )


def _has_only_the_runtime(build: Build) -> bool:
    scene = build.scene
    toolkit = scene.toolkit(Backend.CUDA)
    if not toolkit or toolkit.compiler is not False or may_be_supplied(scene):
        return False
    return scene.program("nvcc") is Missing.ABSENT and not names_a_compiler(build)
