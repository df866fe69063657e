import pytest

from gpu_projects import CHECKOUT, EXTENSION, PIP, TORCH, cmake, cuda, extension, image, rocm
from harness import findings, job


def severities(*parts):
    return [str(finding.severity) for finding in findings(*parts, rule="arch-list-missing")]


@pytest.mark.parametrize("line", ["true", "ENV TORCH_CUDA_ARCH_LIST=native"])
def test_torch_extension_in_an_image(line):
    assert severities(image(TORCH, line, PIP), EXTENSION) == ["error"]


def test_empty_matrix_value():
    keys = f"container: {TORCH}\nenv:\n  TORCH_CUDA_ARCH_LIST: ''"
    assert severities(job(CHECKOUT, PIP, keys=keys), EXTENSION) == ["error"]


@pytest.mark.parametrize(
    "parts",
    [
        (image(TORCH, "ENV TORCH_CUDA_ARCH_LIST=8.0", PIP), EXTENSION),
        (image(TORCH, "ARG TORCH_CUDA_ARCH_LIST", PIP), EXTENSION),
        (image("nvcr.io/nvidia/pytorch:24.05-py3", PIP), EXTENSION),
        (image(TORCH, PIP), extension('flags = ["-gencode", "arch=compute_80,code=sm_80"]')),
        (job(CHECKOUT, PIP, on="[self-hosted, h100]", keys=f"container: {TORCH}"), EXTENSION),
        (job(CHECKOUT, PIP, on="self-hosted", keys=f"container: {TORCH}"), EXTENSION),
        (image(cuda("12.6.3"), "cmake -B out"), cmake(before="set(CMAKE_CUDA_ARCHITECTURES 80)\n")),
        (image(cuda("12.6.3"), "CUDAARCHS=80 cmake -B out"), cmake()),
        (image(cuda("12.6.3"), "nvcc -ptx a.cu"),),
        (image(rocm("6.4.1"), "HCC_AMDGPU_TARGET=gfx942 hipcc a.hip"),),
        (job("nvcc -c a.cu", keys=f"container: {cuda('12.6.3')}"),),
    ],
)
def test_left_alone(parts):
    assert severities(*parts) == []


@pytest.mark.parametrize(
    ("command", "severity"),
    [
        ("cmake -B out && cmake --build out", "warning"),
        ("cmake -B out -DCMAKE_CUDA_ARCHITECTURES=", "error"),
        ("pip install cmake==3.27.9 && CUDAARCHS=native cmake -B out", "error"),
        ("pip install cmake==3.31.6 && CUDAARCHS=native cmake -B out", "warning"),
        ("nvcc -arch=native a.cu", "warning"),
        ("nvcc a.cu", "warning"),
    ],
)
def test_cuda_without_a_gpu(command, severity):
    keys = f"container: {cuda('12.6.3')}"
    upload = "- uses: actions/upload-artifact@v4"
    assert severities(job(CHECKOUT, command, upload, keys=keys), cmake()) == [severity]


def test_rocm_without_a_gpu():
    assert severities(image(rocm("6.4.1"), "hipcc a.hip")) == ["warning"]
    assert severities(image(rocm("6.4.1"), "hipcc --offload-arch=native a.hip")) == ["error"]


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        (["nvcc a.cu"], ["note"]),
        (["nvcc -arch=native a.cu"], ["warning"]),
        (["nvcc a.cu", "bash /opt/hand-on.sh"], ["warning"]),
        (["nvcc a.cu", "ctest"], ["note"]),
        (["nvcc a.cu", "ctest", "- uses: actions/upload-artifact@v4"], ["warning"]),
        (["echo 'export NVCC_APPEND_FLAGS=-arch=sm_80' >> ~/.bashrc", "bash -ic 'nvcc a.cu'"], []),
    ],
)
def test_a_default_target_matters_where_the_code_is_kept(steps, expected):
    workflow = job(*steps, keys="container: nvidia/cuda:12.8.1-devel-ubuntu24.04")
    assert [one.severity for one in findings(workflow, rule="arch-list-missing")] == expected


def test_a_librarys_own_option_may_name_the_targets():
    build = image(cuda("12.6.3"), "cmake -B out -DKokkos_ARCH_AMPERE80=ON")
    assert severities(build, cmake()) == []


@pytest.mark.parametrize(
    ("keys", "expected"), [("", []), (f"container: {cuda('12.6.3')}", ["warning"])]
)
def test_native_for_a_gpu_part_that_is_optional(keys, expected):
    project = """
        === CMakeLists.txt
        project(a CXX)
        find_package(CUDAToolkit)
        if(CUDAToolkit_FOUND)
          enable_language(CUDA)
        endif()
    """
    script = "cmake -B out -DCMAKE_CUDA_ARCHITECTURES=native"
    assert severities(job(CHECKOUT, script, keys=keys), project) == expected


@pytest.mark.parametrize(("mark", "count"), [("", 0), ("# ", 1)])
def test_targets_that_a_cmake_project_puts_together(mark, count):
    flags = mark + "list(APPEND flags -gencode arch=compute_${one},code=sm_${one})\n"
    files = (cmake(after=flags), image(cuda("12.6.3"), "cmake -B b"))
    assert len(findings(*files, rule="arch-list-missing")) == count


@pytest.mark.parametrize(("call", "count"), [("write_text", 0), ("name.count", 1)])
def test_a_program_that_rewrites_the_projects_targets(call, count):
    project = """
        === pyproject.toml
        [build-system]
        requires = ["scikit-build-core"]
        build-backend = "scikit_build_core.build"
        [tool.scikit-build.cmake.define]
        CMAKE_CUDA_ARCHITECTURES = "native"
    """
    program = f'path = Path("pyproject.toml")\npath.{call}(with_cuda_targets(path))\n'
    build = image(cuda("12.6.3"), "python retarget.py", "pip install -v .")
    found = findings(project, cmake(), build, {"retarget.py": program}, rule="arch-list-missing")
    assert len(found) == count
