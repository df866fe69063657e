import pytest

from harness import findings, job

BASE = "FROM nvidia/cuda:13.0.0-devel-ubuntu24.04\n"
PROJECT = "project(scan CUDA)\n"
FORCED = 'set(CMAKE_CUDA_ARCHITECTURES {} CACHE STRING "" FORCE)\n'


def cmake(text):
    head = "cmake_minimum_required(VERSION 3.24)\n"
    return {"CMakeLists.txt": f"{head}{text}add_library(scan scan.cu)\n"}


def rules(*parts):
    return [one.rule for one in findings(*parts) if one.rule.startswith("arch-")]


@pytest.mark.parametrize(
    ("given", "text", "expected"),
    [
        *((given, FORCED.format(90) + PROJECT, []) for given in ("", "8.0", "70", "native")),
        ("70", PROJECT + FORCED.format(90), ["arch-unsupported"]),
        ("native", PROJECT + FORCED.format(90), []),
    ],
)
def test_list_that_the_project_replaces(given, text, expected):
    command = f"cmake -B build -DCMAKE_CUDA_ARCHITECTURES={given}"
    assert rules({"Dockerfile": f"{BASE}COPY . .\nRUN {command}\n"}, cmake(text)) == expected


@pytest.mark.parametrize(
    ("given", "own", "expected"), [(100, 90, []), (90, 100, ["arch-runner-mismatch"])]
)
def test_the_runner_gets_the_projects_list(given, own, expected):
    script = f"cmake -B b -DCMAKE_CUDA_ARCHITECTURES={given}\ncmake --build b\nctest --test-dir b"
    workflow = job(script, on="[self-hosted, h100]")
    assert rules(workflow, cmake(FORCED.format(own) + PROJECT)) == expected


def test_unknown_package_may_compile_nothing():
    install = "git clone https://github.com/example/tuner && pip install ./tuner"
    dockerfile = {"Dockerfile": f'{BASE}ENV TORCH_CUDA_ARCH_LIST="7.0 8.0"\nRUN {install}\n'}
    assert [one.severity for one in findings(dockerfile, rule="arch-unsupported")] == ["note"]
