"""Each fault of settings, containers and runs in a further shape, beside its mended twin."""

import pytest

from cilint import Severity
from harness import findings, job

TORCH = "pytorch/pytorch:2.8.0-cuda12.8-cudnn9-devel"
BUILD = "pip install -v --no-build-isolation ."
NVCC = "apt-get install -y cuda-nvcc-12-8"
FOLDER = "/usr/local/cuda-12.8/bin"
PROJECT = """
    === setup.py
    from setuptools import setup
    from torch.utils.cpp_extension import CUDAExtension
    setup(name="ops", ext_modules=[CUDAExtension("ops", ["ops.cu"])])
    === plain.env
    DEBUG=1
    === gpu.env
    NVIDIA_VISIBLE_DEVICES=all
"""


def on_gpu(*steps, keys=""):
    return job(*steps, on="[self-hosted, h100]", keys=keys)


def in_torch(*steps, env="{}"):
    return on_gpu(*steps, keys=f"container: {TORCH}\nenv: {env}")


def path_in_steps(line):
    return job(f"{NVCC}\n{line}", "nvcc -arch=sm_90 a.cu", keys="container: ubuntu:24.04")


def path_in_image(line):
    return {"Dockerfile": f"FROM ubuntu:24.04\nRUN {NVCC}\n{line}\nRUN nvcc -arch=sm_90 a.cu\n"}


def image(line):
    return {"Dockerfile": f"FROM {TORCH}\n{line}\nCOPY . .\nRUN {BUILD}\n"}


def built_with(option):
    return job(f"docker build {option} .", keys="env: {MAX_JOBS: 4}") | image("ARG MAX_JOBS")


def reading(name):
    return in_torch(f"nvcc -arch=sm_${name} a.cu", env="{MY_CUDA_ARCH: 90}")


def for_later(record):
    return in_torch(f"echo {record} >> $GITHUB_ENV", BUILD)


def jobs_capped_at(value):
    return in_torch(BUILD, env=f"{{MAX_JOBS: {value}}}")


def two_jobs(second, condition=""):
    text = "on: push\njobs:\n"
    for cuda, name in (("12.8.1", "bench"), ("13.0.1", second)):
        text += (
            f"  cuda{cuda[:2]}:\n{condition.format(cuda)}    runs-on: ubuntu-24.04\n"
            f"    container: nvidia/cuda:{cuda}-devel-ubuntu24.04\n    steps:\n"
            "      - run: nvcc -arch=sm_90 a.cu\n"
            f"      - {{uses: actions/upload-artifact@v4, with: {{name: {name}, path: a.out}}}}\n"
        )
    return {".github/workflows/ci.yml": text}


def run_with(rest):
    return on_gpu(f"docker run {rest.format(TORCH)}")


def installing(package):
    return job(f"sudo apt-get install -y {package}")


SERVE = "vllm serve model --tensor-parallel-size 2"
RUNTIME = "--runtime nvidia -e NVIDIA_VISIBLE_DEVICES=2 -e CUDA_VISIBLE_DEVICES="
SHM = "container-memory-limit"


@pytest.mark.parametrize(
    ("rule", "shape", "broken", "mended"),
    [
        (
            "setting-lost",
            path_in_steps,
            f"export PATH={FOLDER}:$PATH",
            f"echo {FOLDER} >> $GITHUB_PATH",
        ),
        (
            "setting-lost",
            path_in_image,
            f"RUN export PATH={FOLDER}:$PATH",
            f"ENV PATH={FOLDER}:$PATH",
        ),
        ("setting-lost", built_with, "", "--build-arg MAX_JOBS"),
        ("setting-lost", reading, "MY_CUDA_ARCHS", "MY_CUDA_ARCH"),
        (
            "setting-mangled",
            image,
            "ENV TORCH_CUDA_ARCH_LIST=8.0 9.0",
            "ENV TORCH_CUDA_ARCH_LIST 8.0 9.0",
        ),
        ("setting-mangled", for_later, "'MAX_JOBS=$(nproc)'", '"MAX_JOBS=$(nproc)"'),
        ("setting-mangled", for_later, "'export MAX_JOBS=4'", "MAX_JOBS=4"),
        ("setting-mangled", for_later, "'MAX_JOBS = 4'", "MAX_JOBS=4"),
        ("setting-mangled", jobs_capped_at, "$CORES", "4"),
        ("setting-mangled", in_torch, "nvcc -O3-arch=sm_90 a.cu", "nvcc -O3 -arch=sm_90 a.cu"),
        (
            "setting-mangled",
            in_torch,
            "pip install jax[cuda12]>=0.4",
            "pip install 'jax[cuda12]>=0.4'",
        ),
        ("key-lacks-toolkit", two_jobs, "bench", "bench-13"),
        (
            "visible-devices",
            on_gpu,
            f"CUDA_VISIBLE_DEVICES=0 {SERVE}",
            f"CUDA_VISIBLE_DEVICES=0,1 {SERVE}",
        ),
        ("visible-devices", run_with, RUNTIME + "2 {} pytest", RUNTIME + "0 {} pytest"),
        (
            "container-without-gpu",
            run_with,
            "--env-file plain.env {} pytest",
            "--env-file gpu.env {} pytest",
        ),
        (SHM, run_with, "--gpus all {} " + SERVE, "--gpus all --ipc host {} " + SERVE),
        (
            SHM,
            run_with,
            "--gpus all {} ./all_reduce_perf -g 8",
            "--gpus all {} ./all_reduce_perf -g 1",
        ),
        (
            SHM,
            run_with,
            "--gpus all {} accelerate launch --multi_gpu a.py",
            "--gpus all {} accelerate launch a.py",
        ),
        (
            SHM,
            run_with,
            "--gpus all {} python train.py --workers 8",
            "--gpus all {} python serve.py --workers 8",
        ),
        ("vendor-repository", installing, "cuda-12-8", "cuda-toolkit-12-8"),
        (
            "image-invalid",
            run_with,
            "nvcr.io/nvidia/pytorch:25.06 pytest",
            "nvcr.io/nvidia/pytorch:25.06-py3 pytest",
        ),
    ],
)
def test_fault_and_its_mend(rule, shape, broken, mended):
    found = findings(shape(broken), PROJECT, rule=rule)
    assert [finding.severity is Severity.NOTE for finding in found] == [False]
    assert findings(shape(mended), PROJECT, rule=rule) == []


@pytest.mark.parametrize(
    "files",
    [
        two_jobs("bench", "    if: contains(github.ref, '{}')\n"),
        run_with("--gpus all {} trtllm-build --tp_size 2"),
        on_gpu(f"export CUDA_VISIBLE_DEVICES=2\ndocker run --gpus device=2 {TORCH} pytest"),
        job("export USE_CUDA=1", "pip install -v .") | {"setup.py": "setup(name='plain')\n"},
    ],
)
def test_left_alone(files):
    assert [one.rule for one in findings(files) if one.severity is not Severity.NOTE] == []
