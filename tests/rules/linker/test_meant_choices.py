"""Linkers that are chosen on purpose, or only tried."""

import pytest

from gpu_projects import cuda, image
from harness import job
from package_jobs import severities


def llvm(options):
    return (
        "git clone https://github.com/llvm/llvm-project\n"
        f"cmake -G Ninja -S llvm-project/llvm -B out -DLLVM_TARGETS_TO_BUILD=NVPTX {options}\n"
        "ninja -C out\n"
    )


@pytest.mark.parametrize(
    ("options", "expected"),
    [("", "warning"), ("-DLLVM_USE_LINKER=bfd", "note"), ("-DLLVM_ENABLE_LLD=OFF", "note")],
)
def test_gnu_ld_by_choice(options, expected):
    assert severities("slow-linker", job(llvm(options))) == [expected]


def test_a_script_that_builds_lld_by_hand():
    script = llvm("'-DLLVM_ENABLE_PROJECTS=clang;lld'")
    assert severities("slow-linker", script) == ["note"]
    assert severities("slow-linker", job(script)) == ["warning"]


@pytest.mark.parametrize(
    ("option", "expected"),
    [
        ("LLVM_USE_SPLIT_DWARF=ON", []),
        ("BUILD_SHARED_LIBS=ON", []),
        ("LLVM_LINK_LLVM_DYLIB=ON", []),
        ("BUILD_SHARED_LIBS=OFF", ["warning"]),
    ],
)
def test_lighter_links(option, expected):
    assert severities("link-memory", job(llvm(f"-DCMAKE_BUILD_TYPE=Debug -D{option}"))) == expected


@pytest.mark.parametrize(
    ("form", "expected"), [("{}", ["error"]), ("{} || true", []), ("if {}; then :; fi", [])]
)
def test_a_trial_link(form, expected):
    files = image(cuda("12.4.1"), form.format("g++ -fuse-ld=mold a.cpp"), "nvcc -c a.cu")
    assert severities("linker-not-installed", files) == expected
