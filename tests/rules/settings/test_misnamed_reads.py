import pytest

from harness import findings, job

PROJECT = {"CMakeLists.txt": "project(a LANGUAGES CXX CUDA)\nadd_library(a SHARED a.cu)\n"}
KEYS = "container: nvidia/cuda:12.8.1-devel-ubuntu22.04\nenv: {CUDA_ARCH_LIST: '80'}"


def found(read):
    configure = f'cmake -B b -DCMAKE_CUDA_ARCHITECTURES="{read}"'
    steps = ("- uses: actions/checkout@v4", "apt-get install -y cmake", configure)
    return [(one.rule, one.severity) for one in findings(PROJECT, job(*steps, keys=KEYS))]


@pytest.mark.parametrize("read", ["$CUDA_ARCHS_LIST", "${{ env.CUDA_ARCHS_LIST }}"])
def test_one_cause_gives_one_error(read):
    assert found(read) == [("setting-lost", "error")]


def test_a_default_makes_it_optional():
    assert found("${{ env.CUDA_ARCHS_LIST || '90' }}") == []
