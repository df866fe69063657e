import pytest

from gpu_projects import cmake, cuda, edits, image
from harness import findings

PLAIN = "set(CMAKE_CUDA_ARCHITECTURES 80 90)\n"
GUARDED = f"if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)\n  {PLAIN}endif()\n"
CACHED = 'set(CMAKE_CUDA_ARCHITECTURES "80;90" CACHE STRING "targets")\n'


def found(*parts):
    return findings(*parts, rule="arch-set-too-late")


@pytest.mark.parametrize("default", [GUARDED, CACHED])
def test_default_after_the_language(default):
    (finding,) = found(cmake(after=default))
    assert edits(finding) == [("", default), (default, "")]
    assert found(cmake(before=default)) == []


def test_set_after_the_hip_package():
    find, choose = "find_package(hip REQUIRED)\n", "set(GPU_TARGETS gfx942)\n"
    assert len(found(cmake("", after=find + choose))) == 1
    assert found(cmake("", after=choose + find)) == []


def test_behind_an_option_that_is_off():
    part = f'option(WITH_GPU "" OFF)\nif(WITH_GPU)\nenable_language(CUDA)\n{GUARDED}endif()\n'
    assert len(found(cmake("", after=part))) == 1


def test_left_alone():
    assert found(cmake(after=PLAIN)) == []
    build = image(cuda("12.6.3"), "cmake -B out -DCMAKE_CUDA_ARCHITECTURES=80")
    assert found(cmake(after=GUARDED), build) == []


@pytest.mark.parametrize(("release", "expected"), [("12.6.3", "note"), ("13.0.1", "warning")])
def test_a_list_that_is_the_compilers_own_default(release, expected):
    project = cmake(after=CACHED.replace("80;90", "52"))
    assert [one.severity for one in found(project, image(cuda(release), "cmake -B b"))] == [
        expected
    ]


def test_an_undecided_arm_in_a_project_with_no_gpu_source():
    part = f"if(EXISTS /opt/old)\nenable_language(CUDA)\n{GUARDED}endif()\n"
    text = cmake("", after=part)["CMakeLists.txt"]
    assert [one.severity for one in found({"CMakeLists.txt": text})] == ["warning"]
    host_only = {"CMakeLists.txt": text.replace("scan.cu", "scan.cpp")}
    assert [one.severity for one in found(host_only)] == ["note"]


@pytest.mark.parametrize(("name", "expected"), [("build/main.rs", "note"), ("a.md", "warning")])
def test_a_program_may_give_the_targets(name, expected):
    caller = {name: 'config.define("CMAKE_CUDA_ARCHITECTURES", targets);'}
    assert [one.severity for one in found(cmake(after=GUARDED), caller)] == [expected]


def test_a_ladder_of_defaults_is_one_finding():
    ladder = f"if(EXISTS /new)\n{GUARDED}else()\n{GUARDED}endif()\n"
    assert [one.line for one in found(cmake(after=ladder))] == [5]
