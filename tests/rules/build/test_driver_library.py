import pytest

from cilint import Severity
from harness import findings, job

STUBS = "/usr/local/cuda/lib64/stubs"
LINK = f"ln -s libcuda.so {STUBS}/libcuda.so.1\n"
DEVEL = "nvidia/cuda:13.0.0-devel-ubuntu24.04"
COMPAT = "ENV LD_LIBRARY_PATH=/usr/local/cuda/compat\n"
SETUP = {"setup.py": 'setup(ext_modules=[Extension("a", ["a.cu"], extra_link_args=["-lcuda"])])\n'}


def found(*parts):
    return findings(*parts, rule="driver-library")


@pytest.mark.parametrize(
    "script",
    [
        f"{LINK}export LD_LIBRARY_PATH={STUBS}\npytest",
        f"{LINK}LD_LIBRARY_PATH={STUBS}/:$LD_LIBRARY_PATH ctest",
        f'{LINK}export LD_LIBRARY_PATH="{STUBS}${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}"\npytest',
        f"ln -s {STUBS}/libcuda.so /tmp/lib/libcuda.so.1\nLD_LIBRARY_PATH=/tmp/lib pytest",
    ],
)
def test_stub_where_gpu_code_runs(script):
    assert [one.severity for one in found(job(script, on="h100"))] == [Severity.ERROR]
    assert found(job(script, keys=f"container: {DEVEL}")) == []


@pytest.mark.parametrize(
    "script",
    [
        f"{LINK}export LIBRARY_PATH={STUBS}\npytest",
        f"{LINK}LD_LIBRARY_PATH={STUBS} make\npytest",
        f"{LINK}export LD_LIBRARY_PATH=/usr/lib/x86_64-linux-gnu:{STUBS}\npytest",
        f"{LINK}export LD_LIBRARY_PATH={STUBS}\nmake\nrm {STUBS}/libcuda.so.1\npytest",
        f"export LD_LIBRARY_PATH={STUBS}\npytest",
    ],
)
def test_stub_that_hides_nothing(script):
    assert found(job(script, on="h100")) == []


def test_only_the_final_stage_counts():
    assert len(found({"Dockerfile": f"FROM {DEVEL}\n{COMPAT}"})) == 1
    assert found({"Dockerfile": f"FROM {DEVEL} AS build\n{COMPAT}FROM {DEVEL}\n"}) == []


@pytest.mark.parametrize(
    ("options", "files", "subjects"),
    [
        ("--exclude libcudart.so.12", {}, ["runtime"]),
        ("--exclude libcudart.so.12 --exclude=libcudart.so.13", {}, []),
        ("--exclude 'libcudart.so*'", {}, []),
        ("", {}, []),
        ("", SETUP, ["driver"]),
        ("--exclude 'libcu*'", SETUP, []),
        ("$(cat /excludes)", SETUP, []),
    ],
)
def test_auditwheel(options, files, subjects):
    script = f"python -m auditwheel repair {options} dist/a.whl"
    reported = found(job(script, keys=f"container: {DEVEL}"), files)
    assert [finding.subject for finding in reported] == subjects


@pytest.mark.parametrize(
    ("majors", "expected"), [(["11.0", "12"], ["note"]), (["12", "13"], []), (["12"], [])]
)
def test_runtimes_for_an_unknown_toolkit(majors, expected):
    excludes = " ".join(f"--exclude libcudart.so.{major}" for major in majors)
    assert [one.severity for one in found(f"auditwheel repair {excludes} a.whl")] == expected


def test_a_known_project_that_links_the_driver():
    script = "pip wheel -v git+https://github.com/cupy/cupy\nauditwheel repair a.whl"
    assert [one.subject for one in found(job(script, keys=f"container: {DEVEL}"))] == ["driver"]


@pytest.mark.parametrize(
    "base", ["nvcr.io/nvidia/pytorch:25.01-py3", f"{DEVEL}\nRUN apt install cuda-compat-13-0"]
)
def test_compat_that_is_unknown_or_chosen(base):
    assert found({"Dockerfile": f"FROM {base}\n{COMPAT}"}) == []
