import pytest

from harness import findings, job

DEVEL = "pytorch/pytorch:2.6.0-cuda12.6-cudnn9-devel"
VISION = "pip install --no-build-isolation git+https://github.com/pytorch/vision@v0.21.0"
LLAMA = "git clone https://github.com/ggml-org/llama.cpp && cmake -S llama.cpp -B out"


def found(*parts):
    return findings(*parts, rule="silent-cpu-build")


def image(command, base=DEVEL):
    return {"Dockerfile": f"FROM {base}\nCOPY . /src\nWORKDIR /src\nRUN {command}\n"}


def setup_py(condition):
    return f"""
        === setup.py
        import os
        import torch
        from torch.utils.cpp_extension import CUDAExtension
        modules = []
        if {condition}:
            modules.append(CUDAExtension("ops", ["ops.cu"]))
        setup(name="ops", ext_modules=modules)
    """


@pytest.mark.parametrize(
    ("command", "count"),
    [
        (VISION, 1),
        (f"FORCE_CUDA=1 {VISION}", 0),
        (f"FORCE_CUDA=0 {VISION}", 0),
        ("pip install llama-cpp-python", 1),
        ("CMAKE_ARGS=-DGGML_CUDA=on pip install llama-cpp-python", 0),
        ("CMAKE_ARGS=-DGGML_CUDA=off pip install llama-cpp-python", 0),
        ("CMAKE_ARGS=-DGGML_VULKAN=on pip install llama-cpp-python", 0),
        ("pip install llama-cpp-python --extra-index-url https://example.com/whl/cu124", 0),
        ("GGML_CUDA=1 pip install llama-cpp-python", 1),
        (LLAMA, 1),
        (f"{LLAMA} $(cat /options)", 0),
        (f"{LLAMA} && cmake -S llama.cpp -B gpu -DGGML_CUDA=ON", 0),
        ('pip install "jax[cuda13]==0.6.2"', 1),
        ('pip install "jax[cuda13]==0.7.2"', 0),
        ('pip install "jax[cuda13]"', 0),
    ],
)
def test_known_projects(command, count):
    assert len(found(image(command))) == count


@pytest.mark.parametrize(
    ("condition", "edit"),
    [
        ("torch.cuda.is_available() or os.getenv('FORCE_CUDA') == '1'", "FORCE_CUDA=1 "),
        ("os.getenv('OPS_WITH_CUDA', '0') == '1'", "OPS_WITH_CUDA=1 "),
        ("torch.cuda.is_available()", None),
    ],
)
def test_the_repositorys_own_setup_py(condition, edit):
    command = "export TORCH_CUDA_ARCH_LIST=8.0; pip install --no-build-isolation ."
    (one,) = found(setup_py(condition), image(command))
    assert (one.fix and one.fix.edits[0].text) == edit


@pytest.mark.parametrize(
    ("runner", "container", "count"),
    [
        ("ubuntu-24.04", DEVEL, 1),
        ("ubuntu-24.04", "python:3.12", 0),
        ("[self-hosted, h100]", DEVEL, 0),
        ("self-hosted", DEVEL, 0),
    ],
)
def test_only_a_gpu_job_that_is_known_to_see_no_gpu(runner, container, count):
    steps = ("- uses: actions/checkout@v4", "pip install --no-build-isolation .")
    files = job(*steps, on=runner, keys=f"container: {container}")
    assert len(found(setup_py("torch.cuda.is_available()"), files)) == count


@pytest.mark.parametrize(
    ("options", "count"),
    [
        ("-DCMAKE_CUDA_ARCHITECTURES=90", 1),
        ("-DCMAKE_CUDA_ARCHITECTURES=90 -DA_USE_CUDA=ON", 0),
        ("-DCMAKE_CUDA_ARCHITECTURES=90 -DA_USE_CUDA=OFF", 0),
        ("", 0),
    ],
)
def test_the_repositorys_own_option(options, count):
    lists = (
        'project(a CXX)\noption(A_USE_CUDA "" OFF)\nif(A_USE_CUDA)\nenable_language(CUDA)\nendif()'
    )
    assert len(found({"CMakeLists.txt": lists}, image(f"cmake -B out {options}"))) == count


@pytest.mark.parametrize(
    ("rows", "count"), [("[-DA=1]", 1), ("[-DA=1, -DGGML_CUDA=ON]", 0), ("[-DA=cpu]", 0)]
)
def test_a_leg_that_is_for_the_cpu(rows, count):
    keys = f"container: {DEVEL}\nstrategy: {{matrix: {{options: {rows}}}}}"
    assert len(found(job(LLAMA + " ${{ matrix.options }}", keys=keys))) == count


def test_no_fix_that_would_stop_for_want_of_targets():
    (one,) = found(image(VISION))
    assert (one.severity, one.fix) == ("warning", None)
    assert "TORCH_CUDA_ARCH_LIST" in one.suggestion


def test_a_dependency_beside_the_build_that_gets_the_targets():
    other = "TORCH_CUDA_ARCH_LIST=8.0 pip install git+https://example.org/kernels"
    assert [one.severity for one in found(image(f"{VISION} && {other}"))] == ["note"]


@pytest.mark.parametrize(
    ("later", "count"),
    [
        ("--only-binary :all: torch_scatter", 1),
        ("--only-binary :all: --reinstall-package torch_scatter torch_scatter", 0),
        ("torch_scatter==2.1.2+pt26cu126", 0),
    ],
)
def test_build_that_a_wheel_replaces(later, count):
    built = "pip install --no-build-isolation torch-scatter"
    assert len(found(image(f"{built} && uv pip install --system {later}"))) == count


@pytest.mark.parametrize(
    ("base", "command", "count"),
    [
        ("nvidia/cuda:12.6.3-runtime-ubuntu22.04", "", 1),
        ("nvidia/cuda:12.6.3-runtime-ubuntu22.04", "apt-get install -y cuda-nvcc-12-6 &&", 0),
        ("nvidia/cuda:12.6.3-runtime-ubuntu22.04", "sh /opt/install.sh &&", 0),
        ("ubuntu:22.04", "", 0),
    ],
)
def test_cmake_project_whose_cuda_is_optional(base, command, count):
    project = """
        === CMakeLists.txt
        project(wave CXX)
        check_language(CUDA)
        if(CMAKE_CUDA_COMPILER)
          enable_language(CUDA)
        endif()
    """
    configure = f"{command} cmake -B out -DCMAKE_CUDA_ARCHITECTURES=80"
    assert len(found(image(configure, base), project)) == count


def test_cmake_project_that_names_a_cuda_compiler_of_its_own():
    project = """
        === CMakeLists.txt
        project(wave CXX)
        find_program(OWN_COMPILER clang++)
        if(OWN_COMPILER)
          set(CMAKE_CUDA_COMPILER ${OWN_COMPILER})
          enable_language(CUDA)
        endif()
    """
    configure = "cmake -B out -DCMAKE_CUDA_ARCHITECTURES=80"
    assert found(image(configure, "nvidia/cuda:12.6.3-runtime-ubuntu22.04"), project) == []
