import pytest

from harness import findings, job

PYPROJECT = '[build-system]\nbuild-backend = "scikit_build_core.build"\n[tool.scikit-build]\n'
LISTS = "project(a LANGUAGES CXX CUDA)\nadd_library(a SHARED a.cu)\n"
LOWER = 'cmake.define.CMAKE_LINKER_TYPE = "lld"\n'
ARGS = 'cmake.args = ["-DCMAKE_LINKER_TYPE=lld"]\n'
OVERRIDE = '[[tool.scikit-build.overrides]]\ncmake.define.CMAKE_LINKER_TYPE = "LLD"\n'


@pytest.mark.parametrize(
    ("settings", "command", "count"),
    [
        (ARGS, "pip wheel .", 1),
        ('cmake.define.CMAKE_LINKER = "lld"', "pip wheel .", 1),
        (LOWER + ARGS.replace("lld", "LLD"), "pip wheel .", 0),
        (LOWER + OVERRIDE, "pip wheel .", 0),
        (LOWER, "CMAKE_ARGS=-DCMAKE_LINKER_TYPE=LLD pip wheel .", 0),
        (ARGS, "pip wheel . -Ccmake.args=-GNinja", 0),
        (LOWER, "cmake -B b", 0),
    ],
)
def test_the_options_that_reach_cmake(settings, command, count):
    files = {"pyproject.toml": PYPROJECT + settings, "CMakeLists.txt": LISTS}
    keys = "container: nvidia/cuda:12.8.1-devel-ubuntu22.04"
    workflow = job("- uses: actions/checkout@v4", command, keys=keys)
    assert len(findings(files, workflow, rule="linker-flag-ignored")) == count
