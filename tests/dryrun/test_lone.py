"""Files that no pipeline reaches."""

import pytest

from cilint.dryrun.shell import loops
from cilint.model.events.builds import Compile
from cilint.model.events.runs import Run
from harness import events, traces

IMAGE = "FROM nvidia/cuda:12.8.1-devel-ubuntu24.04\nRUN nvcc a.cu\n"


@pytest.mark.parametrize(
    "name", ["Dockerfile", "Dockerfile.cuda", "gpu.dockerfile", "Containerfile"]
)
def test_a_dockerfile_is_built(name):
    assert [trace.leg.path for trace in traces({f"docker/{name}": IMAGE})] == [f"docker/{name}"]


@pytest.mark.parametrize(
    "name", ["our_dockerfile_page.rst", "Dockerfile.j2", "Dockerfile.in", "Dockerfile.dockerignore"]
)
def test_a_page_or_a_template_is_not(name):
    assert traces({f"docker/{name}": IMAGE}) == []


def test_a_powershell_script_is_run_with_unknown_parameters():
    script = "param($Sm = 86)\n$kind = 'sm'\nnvcc \"-arch=${kind}_$Sm\" -O3 k.cu\n"
    [compile] = events(Compile, {"ci/build.ps1": script})
    assert compile.words[1].text.startswith("-arch=sm_") and not compile.words[1].known


def test_the_script_that_libtool_leaves_is_not_the_projects():
    found = traces({"config/ltmain.sh": "nvcc a.cu\n", "config/ours.sh": "nvcc a.cu\n"})
    assert [trace.leg.path for trace in found] == ["config/ours.sh"]


@pytest.mark.parametrize(
    ("allowance", "expected"), [(10_000, ["80", "90", "80", "90"]), (0, ["80", "90", "$sm"])]
)
def test_loops_get_one_pass_once_lone_files_have_taken_long(monkeypatch, allowance, expected):
    monkeypatch.setattr(loops, "MOST_LONE_WORK", allowance)
    script = "for sm in 80 90; do pytest --cuda $sm; done\n"
    runs = events(Run, {"a.sh": script, "b.sh": script})
    assert [str(run.words[-1]) for run in runs] == expected
