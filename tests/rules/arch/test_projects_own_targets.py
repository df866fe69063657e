"""Targets that a project's build files name, or that it takes under a name of its own."""

import pytest

from gpu_projects import CHECKOUT, PIP, TORCH, cmake, cuda, image, verdicts
from harness import findings, job

OLD = '"-gencode=arch=compute_35,code=sm_35"'
NEW = '"-gencode=arch=compute_80,code=sm_80"'


def setup(before, flags="flags"):
    call = f'CUDAExtension("a", ["a.cu"], extra_compile_args={{"cxx": [], "nvcc": {flags}}})'
    return {
        "setup.py": "import os\nfrom torch.utils.cpp_extension import CUDAExtension\n"
        f'{before}\nsetup(name="a", ext_modules=[{call}])\n'
    }


@pytest.mark.parametrize(
    ("before", "flags", "count"),
    [
        ("", f"[{OLD}]", 1),
        ("", '["-O3", "-gencode", "arch=compute_35,code=sm_35"]', 1),
        ("", '["-arch=sm_35"]', 1),
        (f"old = [{OLD}]", '["-O3"] + old', 1),
        (f"flags = []\nflags.append({OLD})", "flags", 1),
        (f"flags = []\nflags += [{OLD}]", "[*flags]", 1),
        (f"flags = []\nif not os.getenv('SLIM'):\n    flags.extend([{OLD}])", "flags", 1),
        (f"flags = [{NEW}]\nif nvcc_major() < 12:\n    flags.append({OLD})", "flags", 0),
        (f"old = [{OLD}]", f"old if nvcc_major() < 12 else [{NEW}]", 0),
        (f"flags = [{OLD}]\nif nvcc_major() > 11:\n    flags = [{NEW}]", "flags", 0),
        (f"flags = [{OLD}, {NEW}]\nif nvcc_major() > 11:\n    flags.pop(0)", "flags", 0),
        (f"flags = [{OLD}, {NEW}]\nprune(flags)", "flags", 0),
        (f"every = [{OLD}]", "[flag for flag in every if works(flag)]", 0),
        (f"table = {{11: [{OLD}], 12: [{NEW}]}}", "table[nvcc_major()]", 0),
        (f"unused = [{OLD}]", f"[{NEW}]", 0),
        ("", '["-gencode=arch=compute_3" + digit]', 0),
        ("", '[f"-gencode=arch=compute_{sm},code=sm_{sm}"]', 0),
    ],
)
def test_flags_in_setup_py(before, flags, count):
    found = findings(setup(before, flags), image(TORCH, PIP))
    arch = [(one.rule, one.severity) for one in found if one.rule.startswith("arch-")]
    assert arch == [("arch-unsupported", "error")] * count


@pytest.mark.parametrize(("more", "count"), [("", 1), ('f"-gencode=arch=compute_{sm}"', 0)])
def test_setup_py_builds_for_another_gpu(more, count):
    workflow = job(CHECKOUT, PIP, "pytest", on="h100", keys=f"container: {TORCH}")
    found = findings(setup("", f"[{NEW}, {more}]"), workflow, rule="arch-runner-mismatch")
    assert len(found) == count


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("SET", 1),
        ("if(CUDA_VERSION VERSION_LESS 12)\nSET\nendif()\nfind_package(CUDA)", 0),
        ("if(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 12)\nSET\nendif()", 0),
        ('SET\nset(CMAKE_CUDA_FLAGS "-O3")', 0),
    ],
)
def test_flags_in_a_cmake_project(text, count):
    flags = 'set(CMAKE_CUDA_FLAGS "-O3 -gencode arch=compute_35,code=sm_35")'
    project = cmake(after=f"find_package(CUDA)\n{text.replace('SET', flags)}\n")
    found = findings(project, image(cuda("12.6.3"), "cmake -B out"), rule="arch-unsupported")
    assert len(found) == count


@pytest.mark.parametrize(
    ("repository", "options", "expected"),
    [
        ("opencv", "-D WITH_CUDA=ON", [("error", "3.5")]),
        ("vision", "-DWITH_CUDA=ON -DOPENCV_ENABLE_NONFREE=ON", [("error", "3.5")]),
        ("vision", "-DWITH_CUDA=ON", []),
        ("opencv", "-DWITH_CUDA=OFF", []),
        ("opencv", "-DWITH_CUDA=ON -DCUDA_GENERATION=Ampere", []),
    ],
)
def test_opencv(repository, options, expected):
    clone = f"git clone https://example.org/{repository} /code"
    build = image(cuda("12.6.3"), clone, f'cmake -S /code {options} -D CUDA_ARCH_BIN="3.5 8.6"')
    assert verdicts(findings(build, rule="arch-unsupported")) == expected


@pytest.mark.parametrize(
    ("install", "expected"),
    [
        ("apt-get install cmake", [("error", "all-major")]),
        ("apt-get install cmake && pip install cmake", []),
        ("wget https://apt.kitware.com/keys/key.asc && apt-get install cmake", []),
        ("apt-get install cmake && sh /tmp/cmake.sh --prefix=/usr/local", []),
    ],
)
def test_a_word_that_this_cmake_lacks(install, expected):
    project = {name: text.replace("3.24", "3.18") for name, text in cmake().items()}
    build = image(cuda("12.6.3"), install, "cmake -B out -DCMAKE_CUDA_ARCHITECTURES=all-major")
    assert verdicts(findings(project, build, rule="arch-list-syntax")) == expected


@pytest.mark.parametrize(("targets", "expected"), [("", ["error"]), ("8.6", [])])
def test_a_known_extension_that_is_forced(targets, expected):
    given = f"TORCH_CUDA_ARCH_LIST={targets} " * bool(targets)
    install = f"{given}FORCE_CUDA=1 {PIP[:-1]} git+https://github.com/pytorch/vision"
    found = findings(image(TORCH, install), rule="arch-list-missing")
    assert [one.severity for one in found] == expected


@pytest.mark.parametrize(("target", "expected"), [("100f", [("error", "100f")]), ("100a", [])])
def test_a_suffix_that_this_cmake_lacks(target, expected):
    configure = f"cmake -B out -DCMAKE_CUDA_ARCHITECTURES={target}"
    build = image(cuda("12.9.0", system="ubuntu24.04"), "apt-get install cmake", configure)
    assert verdicts(findings(cmake(), build, rule="arch-list-syntax")) == expected


@pytest.mark.parametrize(("name", "severity"), [("llama.cpp", "error"), ("other", "warning")])
def test_a_known_project_takes_the_list_as_it_is(name, severity):
    configure = "cmake -S /code -DGGML_CUDA=ON -DCMAKE_CUDA_ARCHITECTURES=120"
    build = image(cuda("12.6.3"), f"git clone https://example.org/{name} /code", configure)
    assert verdicts(findings(build, rule="arch-unsupported")) == [(severity, "120")]


LIST = '"TORCH_CUDA_ARCH_LIST"'
DEFAULT = f'\n    os.environ[{LIST}] = "8.0"'


@pytest.mark.parametrize(
    ("before", "count"),
    [
        (f"if {LIST} not in os.environ:{DEFAULT}", 1),
        (f"if not os.getenv({LIST}) and cross():{DEFAULT}\nprint(os.environ[{LIST}])", 1),
        (f'os.environ.setdefault({LIST}, "8.0")', 1),
        (f"if not os.getenv({LIST}) or cross():{DEFAULT}", 0),
        (f"if not os.getenv({LIST}):\n    pass\nelse:{DEFAULT}", 0),
        (f"if os.getenv({LIST}):{DEFAULT}", 0),
        (f'prune(os.environ.setdefault({LIST}, "8.0"))', 0),
        (f"if not os.getenv({LIST}):{DEFAULT}\nos.environ.update(TORCH_CUDA_ARCH_LIST=few())", 0),
    ],
)
def test_default_of_setup_py_leaves_a_given_list(before, count):
    dockerfile = image(TORCH, f"TORCH_CUDA_ARCH_LIST=3.5 {PIP}")
    found = findings(setup(before, "[]"), dockerfile, rule="arch-unsupported")
    assert [one.severity for one in found] == ["error"] * count


def refused_under_cuda_13(text, options=""):
    lists = {"CMakeLists.txt": f"cmake_minimum_required(VERSION 3.22)\nproject(a CXX)\n{text}\n"}
    build = f"cmake -B out {options} && cmake --build out"
    workflow = job(CHECKOUT, build, keys="container: nvidia/cuda:13.0.1-devel-ubuntu22.04")
    return [one.severity for one in findings(lists, workflow, rule="arch-unsupported")]


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("OLD\nADD", 1),
        ("set(CUDA_NVCC_FLAGS -gencode arch=compute_70,code=sm_70)\nADD", 1),
        ("ADD\nOLD", 0),
        ("OLD\nadd_executable(a a.cu)", 0),
        ("if(CUDA_VERSION VERSION_LESS 13)\nOLD\nendif()\nADD", 0),
        ("OLD\nif(CUDA_VERSION VERSION_LESS 13)\nADD\nendif()", 0),
        ("OLD\nlist(APPEND CUDA_NVCC_FLAGS -arch=sm_80)\nADD", 0),
    ],
)
def test_flags_for_findcuda(text, count):
    text = text.replace("OLD", "list(APPEND CUDA_NVCC_FLAGS -arch=sm_70)")
    text = text.replace("ADD", "cuda_add_executable(a a.cu)")
    assert refused_under_cuda_13(f"find_package(CUDA REQUIRED)\n{text}") == ["error"] * count


@pytest.mark.parametrize(
    ("test", "count"),
    [
        ("CMAKE_VERSION VERSION_GREATER_EQUAL 3.22", 1),
        ("NOT ${CMAKE_VERSION} VERSION_LESS 3.18", 1),
        ("CMAKE_VERSION VERSION_GREATER 3.22", 0),
        ("CMAKE_VERSION VERSION_EQUAL 3.22", 0),
        ("CMAKE_VERSION VERSION_LESS 3.24", 0),
        ("CMAKE_VERSION VERSION_LESS 3.18", 0),
    ],
)
def test_cmake_is_no_older_than_required(test, count):
    text = f"if({test})\nset(CMAKE_CUDA_ARCHITECTURES 70)\nendif()\nenable_language(CUDA)"
    assert refused_under_cuda_13(text) == ["error"] * count


@pytest.mark.parametrize(
    ("before", "expected"),
    [
        ('message(STATUS "${CMAKE_CUDA_ARCHITECTURES}")', ["warning"]),
        ("list(REMOVE_ITEM CMAKE_CUDA_ARCHITECTURES 70)", []),
        ("include(absent.cmake)\nmessage(${CMAKE_CUDA_ARCHITECTURES})", []),
    ],
)
def test_project_that_was_read_only_looks_at_the_list(before, expected):
    text = f"{before}\nif(CMAKE_CUDA_COMPILER)\nenable_language(CUDA)\nendif()"
    assert refused_under_cuda_13(text, '-DCMAKE_CUDA_ARCHITECTURES="70;80"') == expected
