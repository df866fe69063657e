import pytest

from harness import findings, job

BASE = "FROM nvidia/cuda:12.8.1-devel-ubuntu24.04\n"
TORCH = "container: pytorch/pytorch:2.8.0-cuda12.8-cudnn9-devel"
CONFIGURE = "cmake -B build -DCMAKE_CUDA_ARCHITECTURES=${SCAN_CUDA_ARCHS}"
INSTALL = "pip install -v --no-build-isolation ."
FORCED = 'set(CMAKE_CUDA_ARCHITECTURES 90 CACHE STRING "" FORCE)\n'
PROJECT = "project(scan CUDA)\n"
DEFAULT = "if(NOT CMAKE_CUDA_ARCHITECTURES)\nset(CMAKE_CUDA_ARCHITECTURES 90)\nendif()\n"
IMPORTS = """\
import os, torch
from setuptools import setup
from torch.utils.cpp_extension import CUDAExtension
"""


def severities(*parts):
    return [one.severity for one in findings(*parts, rule="setting-lost")]


def cmake(text):
    head = "cmake_minimum_required(VERSION 3.24)\n"
    return {"CMakeLists.txt": f"{head}{text}add_library(scan scan.cu)\n"}


def image(command):
    return {"Dockerfile": f"ARG SCAN_CUDA_ARCHS=89\n{BASE}COPY . .\nRUN {command}\n"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (PROJECT, ["error"]),
        (FORCED + PROJECT, []),
        ("set(CMAKE_CUDA_ARCHITECTURES 90)\n" + PROJECT, []),
        (PROJECT + FORCED, ["error"]),
        (DEFAULT + PROJECT, ["error"]),
    ],
)
def test_option_that_the_project_overwrites(text, expected):
    assert severities(image(CONFIGURE), cmake(text)) == expected


def test_option_that_is_not_followed_to_its_project():
    assert severities(image(f'as-builder -c "{CONFIGURE}"'), cmake(PROJECT)) == ["note"]


@pytest.mark.parametrize(("text", "expected"), [(PROJECT, ["error"]), (FORCED + PROJECT, [])])
def test_variable_whose_option_the_project_overwrites(text, expected):
    dockerfile = {"Dockerfile": f"{BASE}COPY . .\nRUN export CUDAARCHS=89\nRUN cmake -B build\n"}
    assert severities(dockerfile, cmake(text)) == expected


@pytest.mark.parametrize(
    ("flags", "on", "expected"),
    [
        ("-O3", "ubuntu-24.04", ["error"]),
        ("-gencode=arch=compute_80,code=sm_80", "ubuntu-24.04", []),
        ("-O3", "[self-hosted, h100]", ["warning"]),
    ],
)
def test_list_of_targets_for_an_extension(flags, on, expected):
    extension = f'CUDAExtension("s", ["s.cu"], extra_compile_args={{"nvcc": ["{flags}"]}})'
    project = {"setup.py": f"{IMPORTS}setup(ext_modules=[{extension}])\n"}
    keys = TORCH if on.startswith("ubuntu") else ""
    workflow = job("export TORCH_CUDA_ARCH_LIST=9.0", INSTALL, keys=keys, on=on)
    assert severities(workflow, project) == expected


@pytest.mark.parametrize(("default", "expected"), [("0", ["error"]), ("1", [])])
def test_switch_for_what_the_build_does_anyway(default, expected):
    script = f"""{IMPORTS}modules = []
if os.getenv("WITH_CUDA", "{default}") == "1":
    modules.append(CUDAExtension("s", ["s.cu"]))
setup(ext_modules=modules)
"""
    workflow = job("export WITH_CUDA=1", INSTALL, keys=TORCH)
    assert severities(workflow, {"setup.py": script}) == expected


def test_script_that_does_without_the_variable():
    script = (
        'if [ -n "$SCAN_CUDA_ARCHS" ]; then :; fi\nnvcc -arch=sm_90 -o "a$SCAN_CUDA_ARCHS" a.cu\n'
    )
    assert severities(image("bash build.sh"), {"build.sh": script}) == []


@pytest.mark.parametrize(
    ("line", "argument", "expected"),
    [
        ('ARG PYTORCH="2.8.0"', "PYTORCH_VERSION=2.7.1", ["warning"]),
        ('ARG PYTORCH="2.8.0"', "PYTORCH_VERSION=2.8.0", ["note"]),
        ("ENV TORCH_CUDA_ARCH_LIST=9.0", "TORCH_CUDA_ARCH_LIST=8.0", ["warning"]),
        ("ENV TORCH_CUDA_ARCH_LIST=9.0", "TORCH_CUDA_ARCH_LIST=9.0", ["note"]),
    ],
)
def test_argument_whose_value_the_image_has_anyway(line, argument, expected):
    workflow = job(f"docker build --build-arg {argument} .")
    assert severities(workflow, {"Dockerfile": f"{BASE}{line}\n"}) == expected


def test_flags_that_give_way_to_the_list():
    script = f"""{IMPORTS}flags = []
if not os.getenv("TORCH_CUDA_ARCH_LIST"):
    flags.append("-gencode=arch=compute_80,code=sm_80")
setup(ext_modules=[CUDAExtension("s", ["s.cu"], extra_compile_args={{"nvcc": flags}})])
"""
    workflow = job("export TORCH_CUDA_ARCH_LIST=9.0", INSTALL, keys=TORCH)
    assert severities(workflow, {"setup.py": script}) == ["error"]
