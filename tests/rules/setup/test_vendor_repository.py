import pytest

from cilint import Severity
from harness import findings, job

NVIDIA = "https://developer.download.nvidia.com/compute/cuda/repos"
KEYRING = f"wget {NVIDIA}/ubuntu2404/x86_64/cuda-keyring_1.1-1_all.deb\n"
AMD = (
    'echo "deb https://repo.radeon.com/rocm/apt/6.4 noble main"'
    " | sudo tee /etc/apt/sources.list.d/rocm.list\n"
)
PIN = (
    r"'Package: *\nPin: release o=repo.radeon.com\nPin-Priority: 600'"
    " | sudo tee /etc/apt/preferences.d/rocm\n"
)
ROCM = "sudo apt-get install -y rocm-dev"


SOURCE = f'sudo add-apt-repository "deb {NVIDIA}/ubuntu{{}}/x86_64/ /"'


def old_key(release):
    return f"sudo apt-key adv --fetch-keys {NVIDIA}/ubuntu{release}/x86_64/7fa2af80.pub\n"


def action(ref, inputs):
    return f"- uses: Jimver/cuda-toolkit@{ref}\n  with: {{{inputs}}}"


def found(*steps, **options):
    return findings(job(*steps, **options), rule="vendor-repository")


@pytest.mark.parametrize(
    ("step", "at", "severity"),
    [
        (old_key("2004") + SOURCE.format("2004"), "7fa2af80", "error"),
        (old_key("1804") + SOURCE.format("1804"), "7fa2af80", "warning"),
        (old_key("2004") + "sudo dpkg -i cuda-repo-local.deb", "7fa2af80", "note"),
        ("sudo apt-get install -y nvidia-driver-570", "nvidia-driver-570", "warning"),
        ("sudo apt-get install -y cuda-12-8\nls /usr/lib/libcuda.so.1", "cuda-12-8", "note"),
        (KEYRING.replace("1.1-1", "1.0-1"), "cuda-keyring_1.0-1_all.deb", "error"),
        (f"{KEYRING}sudo apt-get install -y cuda-nvcc-12-1", "12-1", "error"),
        (action("v0.2.23", "cuda: 12.4.1, method: network"), "12.4.1", "error"),
        (action("v0.2.14", "cuda: 12.4.0"), "v0.2.14", "error"),
        (action("v0.2.14", "cuda: 15.0.0"), "v0.2.14", "error"),
        ("sudo amdgpu-install -y --usecase=rocm", "amdgpu-install", "warning"),
        ("sudo apt-get install -y cuda-12-8", "cuda-12-8", "warning"),
    ],
)
def test_reports(step, at, severity):
    [finding] = found(step)
    assert (finding.span.text, finding.severity) == (at, Severity(severity))


@pytest.mark.parametrize(
    "step",
    [
        "sudo apt-key del 7fa2af80",
        f"wget {NVIDIA}/ubuntu2004/x86_64/7fa2af80.pub {NVIDIA}/ubuntu2004/x86_64/3bf863cc.pub",
        f"{KEYRING}sudo apt-get install -y cuda-nvcc-12-6",
        f"{KEYRING.replace('2404', '2204')}sudo apt-get install -y cuda-nvcc-12-1",
        action("v0.2.23", "cuda: 12.4.1"),
        action("master", "cuda: 12.8.0"),
        action("v0.9.0", "cuda: 15.0.0"),
        "sudo amdgpu-install -y --usecase=rocm --no-dkms",
        "sudo apt-get install -y cuda-toolkit-12-8",
        f"{AMD}echo -e {PIN}{ROCM}",
        f"{AMD}printf {PIN}{ROCM}",
        f"{AMD}sudo cp ci/pin /etc/apt/preferences.d/\n{ROCM}",
        f"{AMD}sudo apt-get install -y rocm-llvm",
        f"{AMD}{ROCM} rocminfo=1.0.0.60400-47~24.04",
    ],
)
def test_leaves_alone(step):
    assert found(step) == []


def test_rocm_pin():
    assert "not pinned" in found(AMD, ROCM)[0].message
    [garbled] = found(f"{AMD}echo {PIN}", ROCM)
    assert [(edit.span.text, edit.text) for edit in garbled.fix.edits] == [("echo", "printf")]


def test_driver_on_a_machine_of_ones_own():
    assert found("sudo amdgpu-install -y", on="mi300") == []


def test_address_worked_out_on_the_machine():
    script = f"""
        wget {NVIDIA}/ubuntu$(lsb_release -sr | tr -d .)/x86_64/cuda-keyring_1.1-1_all.deb
        if [ "$(whoami)" = root ]; then SUDO=; else SUDO=sudo; fi
        $SUDO apt-get install -y cuda-nvcc-11-8
    """
    [finding] = found(script)
    assert finding.message == "NVIDIA's repository for ubuntu2404 has no CUDA 11.8"


def test_current_key_from_a_key_server():
    old = "https://developer.download.nvidia.com/compute/cuda/repos/ubuntu2204/x86_64/7fa2af80.pub"
    script = f"wget {old}\nsudo apt-key adv --recv-keys A4B469963BF863CC"
    assert findings(job(script, on="ubuntu-22.04"), rule="vendor-repository") == []


def test_moving_label_is_named():
    [finding] = found(action("v0.2.23", "cuda: 12.1.0, method: network"), on="ubuntu-latest")
    assert "for ubuntu-latest (ubuntu2404 or later) has no" in finding.message
    assert finding.suggestion.startswith("pin the runner, or a container, to ubuntu2204")


def test_toolkit_is_advised_with_a_release():
    [finding] = found("sudo apt-get install -y cuda")
    assert "cuda-toolkit-X-Y" in finding.suggestion
    assert not finding.fix


def test_driver_that_was_asked_for_by_name():
    script = "dnf -y module install nvidia-driver:open-dkms\ndnf -y install cuda-runtime-12-8"
    assert {one.severity for one in found(script, keys="container: fedora:41")} == {
        Severity.WARNING
    }


def test_driver_in_an_image_that_runs_elsewhere():
    dockerfile = {"Dockerfile": "FROM ubuntu:24.04\nRUN apt-get install -y cuda-12-8\n"}
    steps = job("- uses: actions/checkout@v4", "docker build .")
    [finding] = findings(steps, dockerfile, rule="vendor-repository")
    assert finding.severity is Severity.NOTE


@pytest.mark.parametrize(("library", "expected"), [("cuda", "note"), ("cublas", "warning")])
def test_tests_of_a_project_that_links_the_driver_need_its_library(library, expected):
    setup = f"""
        === setup.py
        from setuptools import Extension, setup
        setup(ext_modules=[Extension("a", ["a.cu"], libraries=["{library}"])])
    """
    workflow = job("sudo apt-get install -y cuda-12-6", "pip install -v .", "pytest")
    found = findings(workflow, setup, rule="vendor-repository")
    assert [one.severity for one in found if one.subject == "driver"] == [expected]


def test_driver_in_a_repository_that_names_its_library_elsewhere():
    readme = {"README.md": "The build loads libcuda.so.1.\n"}
    found = findings(job("sudo apt-get install -y cuda-12-6"), readme, rule="vendor-repository")
    assert [one.severity for one in found if one.subject == "driver"] == ["note"]
