"""A CMake project as one leg configures it. Legs share a reading where they can."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Mapping
from functools import cache

from cilint.dryrun.budget import charge_reading
from cilint.dryrun.projects.cmake_reader import Reader
from cilint.dryrun.projects.cmake_state import Variables, unknown
from cilint.dryrun.projects.memo import remembered
from cilint.model.gate import Environment
from cilint.model.project import (
    CMakeProject,
)
from cilint.model.value import Value
from cilint.source.repository import Repository

LARGE_WORK = 12_000
READING_WORK = 2  # in the budget's unit, for each of the reader's

_BEARS_ON_GPU = re.compile(
    r"cuda|cublas|hip|(?<!p)roc[a-z]|sycl|xpu|gpu|nvshmem|nccl|backend|variant|architectures|^WIN32$|^APPLE$",
    re.I,
)
_GPU_SWITCH = re.compile(r"(?!.*(?:ARCH|TARGETS))(?:.*_)?(?:CUDA|HIP|ROCM|GPU)(?:_.*)?", re.I)
_VARIES_BY_LEG = re.compile(r"CMAKE_(?!MODULE_PATH|TOOLCHAIN_FILE)\w+|BUILD_SHARED_LIBS")


def read_cmake_project(
    repository: Repository, folder: str, defines: Mapping[str, Value], environment: Environment
) -> CMakeProject | None:
    """None if the folder has no CMakeLists.txt. `defines` may tell WIN32 and the like too."""
    if not repository.is_file(posixpath.join(folder, "CMakeLists.txt")):
        return None

    def compute(define: Environment, variable: Environment) -> tuple[CMakeProject, bool]:
        variables = Variables(define, variable)
        try:
            project = Reader(repository, variables).read(folder)
        except RecursionError:
            project = CMakeProject(folder, complete=False)
        charge_reading(repository, variables.work * READING_WORK)
        return project, variables.work > LARGE_WORK

    key = ("cmake-project", folder)
    plain, large = repository.derive(
        (*key, "plain"), lambda: remembered(repository, key, (_unset, _unset), compute)
    )

    def coarse(name: str) -> Value | None:
        """Legs of a large project share a reading unless they differ in what bears on a GPU."""
        value, (blurred, varies) = defines.get(name), _blurred(name)
        if blurred is None or (value and _BEARS_ON_GPU.fullmatch(value.text)):
            return value
        return blurred if value or varies or name in plain.options else None

    def switchable(name: str) -> Value | None:
        return unknown(name)[0] if name in switches else None

    project, _ = remembered(
        repository, key, (coarse if large else defines.get, environment), compute
    )
    switches = [name for name in plain.options if _GPU_SWITCH.fullmatch(name)]
    if defines or large or project.backends or not switches:
        return project
    # Where nothing is asked for, a default that comes too late may lie behind an option.
    wider, _ = remembered(repository, key, (switchable, _unset), compute)
    return project._replace(late_defaults=wider.late_defaults)


@cache
def _blurred(name: str) -> tuple[Value | None, bool]:
    """The unknown for a name that does not bear on a GPU, and whether legs commonly set it."""
    blurred = None if _BEARS_ON_GPU.search(name) else unknown(name)[0]
    return blurred, bool(_VARIES_BY_LEG.fullmatch(name))


def _unset(_name: str) -> None:
    return None
