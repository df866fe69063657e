import pytest

from gpu_projects import (
    CHECKOUT,
    EXTENSION,
    PIP,
    TORCH,
    cmake,
    cuda,
    edits,
    extension,
    image,
    rocm,
    verdicts,
)
from harness import findings, job


def found(*parts):
    return findings(*parts, rule="arch-unsupported")


@pytest.mark.parametrize(
    ("base", "command", "at"),
    [
        (cuda("12.6.3"), "nvcc -arch=sm_100 -c a.cu", "sm_100"),
        (cuda("13.0.1"), "nvcc -gencode arch=compute_70,code=sm_80 -c a.cu", "compute_70"),
        (cuda("11.8.0"), "NVCC_APPEND_FLAGS=-arch=sm_90a nvcc -c a.cu", "sm_90a"),
        (cuda("12.6.3"), "nvcc -arch=sm_85 -c a.cu", "sm_85"),
        (cuda("13.0.1"), 'CUDAARCHS="70-real;80" cmake -B out', "70-real"),
        (cuda("12.6.3"), "cmake -B out -DCMAKE_CUDA_FLAGS=-arch=sm_120", "sm_120"),
        (rocm("6.2.4"), "hipcc --offload-arch=gfx942,gfx950 -c a.hip", "gfx950"),
        (rocm("6.4.1"), "hipcc --offload-arch=gfx924 -c a.hip", "gfx924"),
        (rocm("6.4.1"), "hipcc --offload-arch=gfx1030:xnack+ -c a.hip", "gfx1030:xnack+"),
    ],
)
def test_target_that_the_toolkit_lacks(base, command, at):
    assert verdicts(found(image(base, command), cmake())) == [("error", at)]


@pytest.mark.parametrize(
    ("base", "command"),
    [
        (cuda("12.8.1"), "nvcc -arch=sm_100 -c a.cu"),
        (cuda("14.0.0"), "nvcc -arch=sm_140 -c a.cu"),
        (cuda("12.6.3"), "/usr/local/cuda-12.8/bin/nvcc -arch=sm_100 -c a.cu"),
        (cuda("12.6.3"), "CUDAARCHS=100 cmake -B out -DCMAKE_CUDA_COMPILER=/opt/new/bin/nvcc"),
        (cuda("12.6.3"), "CUDAARCHS=100 cmake -B out -DCMAKE_CUDA_ARCHITECTURES=90"),
        (cuda("12.6.3"), "if probe | grep -q new; then nvcc -arch=sm_100 -c a.cu; fi"),
        (rocm("6.2.4"), "clang-22 -x hip --offload-arch=gfx950 -c a.hip"),
        (rocm("7.0.2"), "hipcc --offload-arch=gfx950 -c a.hip"),
    ],
)
def test_left_alone(base, command):
    assert found(image(base, command), cmake()) == []


def test_number_that_comes_through_make():
    recipe = {"Makefile": "SM ?= 80\nall:\n\tnvcc -arch=sm_$(SM) a.cu\n"}
    assert verdicts(found(image(cuda("12.4.1"), "make SM=120"), recipe)) == [("error", "120")]


def test_pure_python_project_reads_no_list():
    script = {"setup.py": "from setuptools import setup\nsetup(name='a', **options())\n"}
    assert found(image(cuda("13.0.1"), "ENV TORCH_CUDA_ARCH_LIST=7.0", PIP), script) == []


def test_package_that_compiles_only_when_asked():
    def files(switch):
        return image(cuda("13.0.1"), f"{switch} TORCH_CUDA_ARCH_LIST=7.0 pip install deepspeed")

    assert found(files("")) == []
    assert verdicts(found(files("DS_BUILD_OPS=1"))) == [("warning", "7.0")]


def test_list_in_the_cmake_project():
    project = cmake(after="set(CMAKE_CUDA_ARCHITECTURES 60 80)\n")
    assert verdicts(found(image(cuda("13.0.1"), "cmake -B out"), project)) == [("error", "60")]


def test_one_finding_for_a_list_and_its_fix():
    build = 'cmake -B out -DCMAKE_CUDA_ARCHITECTURES="60;70;80;90" && cmake --build out'
    (finding,) = found(image(cuda("13.0.1"), build), cmake())
    assert finding.message == "CUDA 13.0 cannot compile for sm_60 or sm_70"
    assert edits(finding) == [("60;70;80;90", "80;90")]


def test_torch_has_a_table_of_its_own():
    install = "pip install torch==2.5.1 --index-url https://download.pytorch.org/whl/cu124"
    files = image(cuda("12.8.1"), install, f'TORCH_CUDA_ARCH_LIST="9.0 12.0" {PIP}')
    (finding,) = found(files, EXTENSION)
    assert finding.message == "torch 2.5 cannot compile for sm_120"


def test_project_that_filters_its_list():
    files = image(TORCH, 'ENV TORCH_CUDA_ARCH_LIST="9.0 12.0"', PIP)
    assert verdicts(found(files, EXTENSION)) == [("error", "12.0")]
    assert found(files, extension('wanted = os.environ["TORCH_CUDA_ARCH_LIST"]')) == []


def test_build_that_cannot_be_followed():
    def workflow(command):
        keys = f"container: {cuda('13.0.1')}\nenv:\n  TORCH_CUDA_ARCH_LIST: 7.0 8.0"
        return job(CHECKOUT, command, keys=keys)

    assert verdicts(found(workflow("bash /opt/build_wheel.sh"))) == [("warning", "7.0")]
    assert found(workflow("pytest tests")) == []
    reader = {"tools/archs.py": 'os.environ["TORCH_CUDA_ARCH_LIST"]\n'}
    assert found(workflow("bash /opt/build_wheel.sh"), reader) == []


@pytest.mark.parametrize(
    ("change", "count"),
    [
        ("RUN ln -sfn /usr/local/cuda-12.8 /usr/local/cuda", 0),
        (f"COPY --from={cuda('12.8.1')} /usr/local/cuda /usr/local/cuda", 0),
        ("RUN sh cuda.run --silent --toolkit", 0),
        ("RUN sh cuda_12.8.0_570.86.10_linux.run --silent --toolkit", 0),
        ("RUN bash /tools/install_cuda.sh 12.8", 0),
        ("RUN /tools/install_cuda.sh 12.8", 0),
        ("RUN apt-get install -y cuda-toolkit-$(cat /release)", 0),
        ("RUN update-alternatives --set cuda /usr/local/cuda-12.8", 0),
        ("RUN spack load cuda@12.8", 0),
        ("ENV PATH=/opt/nvidia/hpc_sdk/Linux_x86_64/25.3/compilers/bin:$PATH", 0),
        ("RUN bash /tools/install_mpi.sh", 1),
        ("RUN apt-get install -y cuda-nvtx-$(cat /release)", 1),
        ("RUN rm /usr/local/cuda && ln -s /usr/local/cuda-11.8 /usr/local/cuda", 1),
        ("RUN cp cudnn/include/cudnn.h /usr/local/cuda/include/", 1),
    ],
)
def test_the_images_toolkit_may_be_replaced(change, count):
    files = {"Dockerfile": f"FROM {cuda('11.8.0')}\n{change}\nRUN nvcc -arch=sm_120 -c a.cu\n"}
    assert len(findings(files, rule="arch-unsupported")) == count


@pytest.mark.parametrize(("manager", "count"), [("pixi", 0), ("poetry", 1)])
def test_an_environment_with_compilers_of_its_own(manager, count):
    files = image(cuda("11.8.0"), f"{manager} run nvcc -arch=sm_120 -c a.cu")
    assert len(findings(files, rule="arch-unsupported")) == count


def test_the_targets_of_a_fork_of_rocm_are_unknown():
    files = image("ours/base", "hipcc --offload-arch=gfx928 --offload-arch=gfx924 a.hip")
    assert [one.span.text for one in found(files)] == ["gfx924"]


@pytest.mark.parametrize(("backend", "count"), [("hatchling.build", 0), ("mesonpy", 1)])
def test_manifest_that_is_copied_alone_shows_a_pure_project(backend, count):
    files = {
        "Dockerfile": f"""FROM {cuda("13.0.1")}
            ENV TORCH_CUDA_ARCH_LIST="7.0 8.0"
            WORKDIR /app
            COPY server/pyproject.toml server/
            RUN cd server && uv sync
        """,
        "server/pyproject.toml": f'[build-system]\nbuild-backend = "{backend}"\n',
    }
    assert len(found(files)) == count


def test_folder_that_cannot_be_read_may_compile_nothing():
    text = f"FROM {cuda('13.0.1')}\nENV TORCH_CUDA_ARCH_LIST=7.0\nRUN pip install /opt/client\n"
    assert [one.severity for one in found({"Dockerfile": text})] == ["note"]
