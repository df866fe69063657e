import pytest

from cilint import Severity
from harness import findings, job


def found(*parts):
    return findings(*parts, rule="image-invalid")


@pytest.mark.parametrize(
    ("tag", "severity", "edits"),
    [
        ("12.6-devel-ubuntu22.04", Severity.ERROR, ["12.6.3"]),
        ("12.4.1-cudnn8-devel-ubuntu22.04", Severity.ERROR, ["cudnn"]),
        ("12.1.1-devel-ubuntu24.04", Severity.ERROR, None),
        ("12.4.1-ubuntu22.04", Severity.ERROR, None),
        ("12.6.3-devel-cudnn-ubuntu22.04", Severity.ERROR, ["cudnn", "devel"]),
        ("latest", Severity.ERROR, None),
        ("11.7.0-devel-ubuntu22.04", Severity.WARNING, ["11.7.1"]),
    ],
)
def test_tags(tag, severity, edits):
    [finding] = found(job(f"docker run nvidia/cuda:{tag} true"))
    assert finding.severity is severity
    assert (finding.fix and [edit.text for edit in finding.fix.edits]) == edits


@pytest.mark.parametrize(
    "image",
    [
        "nvidia/cuda:12.6.3-devel-ubuntu24.04",
        "nvidia/cuda:14.2-devel-ubuntu28.04",
        "nvidia/cuda:12.6-devel-ubuntu22.04@sha256:0123",
        "registry.example.com/nvidia/cuda:12.6-devel-ubuntu22.04",
        "nvidia/cuda:$(cat /v)-devel-ubuntu22.04",
    ],
)
def test_leaves_alone(image):
    assert found(job(f"docker run --gpus all {image} true")) == []


def test_sits_on_the_matrix_value():
    dockerfile = {"Dockerfile": "ARG V\nFROM nvidia/cuda:${V}-devel-ubuntu22.04\n"}
    keys = 'strategy:\n  matrix:\n    v: ["12.6", "12.8.1"]'
    [finding] = found(job("docker build --build-arg V=${{ matrix.v }} .", keys=keys), dockerfile)
    assert finding.span.text == "12.6"


def test_a_default_that_callers_may_override_is_a_warning():
    [finding] = found({"Dockerfile": "ARG V=12.6\nFROM nvidia/cuda:${V}-devel-ubuntu22.04\n"})
    assert finding.severity is Severity.WARNING


@pytest.mark.parametrize(
    ("distribution", "ref", "count"),
    [("ubuntu18.04", "v4", 1), ("ubuntu20.04", "v4", 0), ("ubuntu18.04", "main", 0)],
)
def test_glibc_for_actions(distribution, ref, count):
    keys = f"container: nvidia/cuda:11.8.0-devel-{distribution}"
    assert len(found(job(f"- uses: actions/checkout@{ref}", keys=keys))) == count


@pytest.mark.parametrize(("named", "severity"), [("gpu.Dockerfile", "note"), ("other", "warning")])
def test_default_that_a_compose_file_overrides(named, severity):
    files = {
        "gpu.Dockerfile": "ARG TAG=10.2-devel\nFROM nvidia/cuda:$TAG\n",
        "compose.yml": f"services:\n  a:\n    build: {{dockerfile: {named}, args: {{TAG: new}}}}\n",
    }
    (finding,) = findings(files, rule="image-invalid")
    assert finding.severity == severity
    assert finding.consequence.startswith("unless another value is passed")


@pytest.mark.parametrize(
    ("on", "severity"), [("ubuntu-24.04", "error"), ("self-hosted", "warning")]
)
def test_machine_may_still_hold_a_deleted_tag(on, severity):
    workflow = job("docker run nvidia/cuda:10.2-base nvcc --version", on=on)
    assert [one.severity for one in findings(workflow, rule="image-invalid")] == [severity]


def test_torch_and_cuda_that_were_never_paired():
    [finding] = found({"Dockerfile": "FROM pytorch/pytorch:2.8.0-cuda12.4-cudnn9-runtime\n"})
    assert finding.severity is Severity.WARNING
    assert finding.suggestion == "use one of CUDA 12.6, 12.8, 12.9"
    for pair in ("2.8.0-cuda12.9", "2.9.0-cuda12.9", "2.15.0-cuda12.6", "2.40.0-cuda12.1"):
        assert found({"Dockerfile": f"FROM pytorch/pytorch:{pair}-cudnn9-runtime\n"}) == []


DEAD = "nvidia/cuda:12.6-devel-ubuntu22.04"


@pytest.mark.parametrize(
    ("first", "severities"),
    [
        (f"docker tag team/base {DEAD}", []),
        ("docker load -i base.tar", []),
        (f"docker build -t {DEAD} https://example.com/base.git", []),
        (f"docker pull {DEAD} || docker tag team/base {DEAD}", []),
        (f"docker pull {DEAD} || true", ["error"]),
        ("docker tag team/base team/other", ["error"]),
    ],
)
@pytest.mark.parametrize("use", [f"docker run {DEAD} true", "docker build ."])
def test_tag_that_the_job_makes_itself(first, use, severities):
    files = {"Dockerfile": f"FROM {DEAD}\n"} if "build" in use else {}
    assert [one.severity for one in found(job(first, use), files)] == severities


def test_build_cannot_supply_its_own_base():
    [finding] = found(job(f"docker build -t {DEAD} ."), {"Dockerfile": f"FROM {DEAD}\n"})
    assert finding.severity is Severity.ERROR


@pytest.mark.parametrize(("fallback", "severity"), [("true", "note"), ("exit 1", "error")])
def test_guarded_run(fallback, severity):
    assert [one.severity for one in found(job(f"docker run {DEAD} true || {fallback}"))] == [
        severity
    ]


@pytest.mark.parametrize(
    ("name", "rest", "severity"),
    [
        ("", "FROM ubuntu:24.04", "note"),
        ("AS old", "FROM ubuntu:24.04", "warning"),
        ("AS old", "FROM old", "error"),
        ("", "FROM ubuntu:24.04\nCOPY --from=0 /a /a", "error"),
        (
            "AS old",
            "FROM old AS mid\nFROM ubuntu:24.04\nRUN --mount=from=mid,target=/a ls",
            "error",
        ),
    ],
)
def test_stage_that_the_last_does_not_need(name, rest, severity):
    [finding] = found({"Dockerfile": f"FROM {DEAD} {name}\n{rest}\n"})
    assert finding.severity == severity


def test_default_that_a_script_beside_it_overrides():
    files = {
        "images/Dockerfile.old": "ARG TAG=10.2-devel\nFROM nvidia/cuda:$TAG\n",
        "images/make.sh": 'docker build --build-arg TAG="$1" -f "images/Dockerfile.$2" .\n',
    }
    assert [one.severity for one in found(files)] == [Severity.NOTE]


def test_node_that_the_job_replaces():
    steps = ("cp -f /opt/node/bin/node /__e/node20/bin/node", "- uses: actions/checkout@v4")
    assert found(job(*steps, keys="container: nvidia/cuda:11.8.0-devel-ubuntu18.04")) == []
