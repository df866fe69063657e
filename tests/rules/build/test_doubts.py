"""What looks like a fault of a build, but is meant or may have been seen to."""

import pytest

from gpu_projects import CHECKOUT, TORCH, cmake, cuda, image, rocm, toolkit_action
from harness import job
from package_jobs import NVIDIA, severities


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["cmake -B out"], ["error"]),
        (["xargs apt-get install -y < /tmp/packages", "cmake -B out"], []),
        (["apt-get satisfy -y cuda-nvcc-12-4", "cmake -B out"], []),
        (["cmake -B out || echo skipped"], []),
        (["cmake -B out || exit 1"], ["error"]),
    ],
)
def test_nvcc_in_a_runtime_image(lines, expected):
    files = image(cuda("12.4.1", "runtime"), *lines)
    assert severities("toolkit-missing", files, cmake()) == expected


def test_a_query_of_nvcc_that_may_fail():
    step = "- run: nvcc --version\n  continue-on-error: true"
    assert severities("toolkit-missing", job(CHECKOUT, step)) == []


def test_rocms_libraries_from_wheels():
    files = image(rocm("6.4"), "pip install rocm[libraries,devel]", "cmake -B out")
    project = cmake("HIP", after="find_package(hipblas REQUIRED)\n")
    assert severities("toolkit-missing", files, project) == []


@pytest.mark.parametrize(("base", "expected"), [(cuda("12.4.1"), "warning"), (TORCH, "note")])
def test_anothers_cmake_project_beside_torch(base, expected):
    files = image(base, "git clone https://github.com/ggml-org/llama.cpp", "cmake llama.cpp -B out")
    assert severities("silent-cpu-build", files) == [expected]


def test_the_compat_driver_on_a_machine_that_the_job_knows():
    keys = f"container: {{image: '{cuda('12.4.1')}', options: --gpus all}}"
    script = "export LD_LIBRARY_PATH=/usr/local/cuda/compat\ntorchrun train.py"
    assert severities("driver-library", job(script, on=NVIDIA, keys=keys)) == ["note"]


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        ("true", ["warning"]),
        ("pip uninstall -y llama_cpp_python", []),
        ("pip install https://example.com/llama_cpp_python-0.3.0-cp310-cp310-linux_x86_64.whl", []),
    ],
)
def test_a_cpu_build_that_is_replaced(later, expected):
    files = image(cuda("12.4.1"), "pip install llama-cpp-python", later)
    assert severities("silent-cpu-build", files) == expected


@pytest.mark.parametrize(("options", "expected"), [("", []), ("$(cat /options)", ["warning"])])
def test_parts_of_nvcc_for_a_project_that_shows_no_cuda(options, expected):
    install = toolkit_action("13.0.0", """, sub-packages: '["nvcc", "cudart"]'""")
    build = f"- run: cmake -B out {options}\n  shell: bash"
    project = {"CMakeLists.txt": "project(a CXX)\nadd_subdirectory(vendored)\n"}
    workflow = job(CHECKOUT, install, build, on="windows-2022")
    assert severities("toolkit-missing", workflow, project) == expected
