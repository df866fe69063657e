"""Files and folders that go by another name, or that no command has made."""

import pytest

from cilint.model.events.base import Gap
from cilint.model.events.runs import Run
from cilint.model.machine import Backend
from cilint.model.scene import Missing, Opens
from harness import events, job

RUNFILE = "https://example.org/cuda_12.3.2_545.23.08_linux.run"


def scene_after(*steps, **keys):
    return events(Run, job(*steps, "pytest", **keys))[-1].scene


@pytest.mark.parametrize(
    "commands",
    [
        f"wget -O a.run {RUNFILE}; sudo sh a.run",
        f"curl -o cuda.run {RUNFILE}; chmod +x cuda.run; ./cuda.run",
        f"curl -o a {RUNFILE}; mv a /tmp/b; /tmp/b",
    ],
)
def test_an_installer_keeps_its_release_under_any_name(commands):
    scene = scene_after(f"{commands} --silent --toolkit")
    assert scene.toolkit(Backend.CUDA).version == (12, 3, 2)


def test_an_installer_that_is_overwritten_is_unknown():
    scene = scene_after(f"wget -O a {RUNFILE}; wget -O a https://example.org/b; sh a --toolkit")
    assert scene.toolkit(Backend.CUDA) is None


@pytest.mark.parametrize(
    ("commands", "found"),
    [
        ("apt-get install cuda-nvcc-12-8", Missing.ABSENT),
        ("apt-get install cuda-nvcc-12-8; ./unread.sh", Missing.UNKNOWN),
        ("apt-get install cuda-nvcc-12-8; cp -r kit /usr/local/cuda-12.6", Missing.UNKNOWN),
        ("true", Missing.UNKNOWN),
    ],
)
def test_the_folder_of_a_release_that_was_not_installed(commands, found):
    assert scene_after(commands).program("/usr/local/cuda-12.6/bin/nvcc") is found


def test_a_checkout_under_an_unknown_name_is_read():
    checkout = "- uses: actions/checkout@v4\n  with:\n    path: ${{ github.run_id }}"
    workflow = job(checkout, "cd $GITHUB_RUN_ID; bash run.sh", "bash $ELSEWHERE/run.sh")
    assert len(events(Run, workflow, {"run.sh": "pytest"})) == 1


def test_powershell_activates_an_environment():
    workflow = job(r"python -m venv e; e\Scripts\Activate.ps1; pytest", on="windows-2022")
    assert events(Gap, workflow) == []
    assert events(Run, workflow)[-1].scene.python_environment.endswith("/e")


@pytest.mark.parametrize("command", ["apt-key add key", "add-apt-repository -y universe"])
def test_a_package_source_installs_nothing(command):
    assert scene_after(command).gap(Opens.PROGRAMS) is None
