"""Bases, toolchains, indexes and build settings that a Dockerfile or a command does not show."""

import pytest

from cilint.model.events.builds import Build
from harness import events, findings, job

RUNTIME = "nvidia/cuda:12.6.3-runtime-ubuntu22.04"
DEVEL = "nvidia/cuda:12.6.3-devel-ubuntu22.04"
NVCC = "nvcc -arch=sm_80 -c k.cu"
TORCH = "pip install torch==2.7.1+cu126"
LLAMA = "pip install -v llama-cpp-python==0.3.9"
STAGES = f"FROM ubuntu:22.04 AS base\nFROM base\nRUN {NVCC}\n"


def is_found(rule, *parts):
    return bool(findings(*parts, rule=rule))


def dockerfile(*lines):
    start = (f"FROM {DEVEL}", "RUN apt-get update && apt-get install -y python3-pip")
    return {"Dockerfile": "\n".join((*start, *lines, ""))}


@pytest.mark.parametrize(("image", "wrong"), [(DEVEL, False), (RUNTIME, True)])
@pytest.mark.parametrize(
    "step",
    [
        "docker build --build-context base=docker-image://IMAGE .",
        "docker build --build-context docker.io/library/ubuntu:22.04=docker-image://IMAGE .",
        "podman build --from IMAGE .",
        "- {uses: docker/build-push-action@v6, with: {build-contexts: 'base=docker-image://IMAGE'}}",
        "docker compose build table",
        "docker compose build list",
        "docker buildx bake -f bake.hcl",
    ],
)
def test_a_replaced_base_is_followed(step, image, wrong):
    source = f'"docker-image://{image}"'
    files = {
        "Dockerfile": STAGES,
        "bake.hcl": f'target "default" {{ contexts = {{ base = {source} }} }}',
        "compose.yaml": "services:\n"
        f" table: {{build: {{additional_contexts: {{base: {source}}}}}}}\n"
        f" list: {{build: {{additional_contexts: ['base=docker-image://{image}']}}}}\n",
    }
    assert is_found("toolkit-missing", job(step.replace("IMAGE", image)), files) is wrong


@pytest.mark.parametrize(
    ("context", "wrong"), [("base=./root", False), ("$ANY=.", False), ("data=.", True)]
)
def test_a_context_that_is_no_image(context, wrong):
    step = job(f"docker build --build-context {context} .", on="self-hosted")
    assert is_found("toolkit-missing", step, {"Dockerfile": STAGES}) is wrong


def test_a_replaced_stage_does_not_run():
    step = job(f"docker build --build-context base=docker-image://{RUNTIME} .")
    files = {"Dockerfile": f"FROM {RUNTIME} AS base\nRUN {NVCC}\nFROM base\n"}
    assert not is_found("toolkit-missing", step, files)


@pytest.mark.parametrize(
    ("option", "wrong"),
    [
        ("-v /usr/local/cuda-12.6:/usr/local/cuda-12.6:ro", False),
        ("-v /srv/tools:/usr/local", False),
        ("-v tools:/usr/local/bin", False),
        ("--mount type=bind,src=/srv/bin,dst=/usr/local/cuda/bin", False),
        ("-v /srv/models:/opt/models", True),
        ("-v /usr/share/zoneinfo:/usr/share/zoneinfo", True),
        ("-v $PWD:/opt", True),
    ],
)
def test_a_mount_may_bring_a_compiler(option, wrong):
    step = job(f"docker run {option} {RUNTIME} {NVCC}", on="self-hosted")
    assert is_found("toolkit-missing", step) is wrong


@pytest.mark.parametrize(
    ("folder", "wrong"), [("cuda", False), ("cuda-12.6", False), ("cuda-11.8", True)]
)
def test_a_mount_hides_the_release_of_the_image(folder, wrong):
    step = f"docker run -v /srv/cuda:/usr/local/{folder} {DEVEL} nvcc -arch=sm_120 -c k.cu"
    found = findings(job(step, on="self-hosted"))
    assert any(one.rule.startswith("arch") for one in found) is wrong


@pytest.mark.parametrize(
    ("line", "wrong"),
    [
        (f"id=a,target=/etc/pip.conf {TORCH}", False),
        (f"id=a,target=/home/me/.config/pip/pip.conf {TORCH}", False),
        (f"id=a,env=PIP_INDEX_URL {TORCH}", False),
        (f"id=a cp /run/secrets/a /etc/pip.conf && {TORCH}", False),
        (f"id=a PIP_CONFIG_FILE=/run/secrets/a {TORCH}", False),
        (f"id=a,target=/root/.netrc {TORCH}", True),
        (f"id=a,target=/etc/uv/uv.toml {TORCH}", True),
        (f"id=a,env=HF_TOKEN {TORCH}", True),
        (f"id=a,target=/etc/pip.conf true\nRUN {TORCH}", True),
        (f"id=a,env=PIP_INDEX_URL true\nRUN {TORCH}", True),
    ],
)
def test_a_secret_may_name_an_index_for_one_run(line, wrong):
    assert is_found("wheel-unavailable", dockerfile(f"RUN --mount=type=secret,{line}")) is wrong


@pytest.mark.parametrize(("folder", "wrong"), [(".config/pip", False), (".cache/pip", True)])
def test_a_mounted_folder_may_name_an_index(folder, wrong):
    step = job(f"docker run -v /srv/pip:/root/{folder} python:3.12 {TORCH}")
    assert is_found("wheel-unavailable", step) is wrong


@pytest.mark.parametrize(
    ("steps", "wrong"),
    [
        (["aws --region r codeartifact login --tool=pip --domain d", TORCH], False),
        (["devpi use --set-cfg team/gpu", TORCH], False),
        (["jf setup pip", TORCH], False),
        ([f"jf {TORCH}"], False),
        (["- uses: someone/codeartifact-login@v1", TORCH], False),
        (["aws codeartifact login --tool twine --domain d", TORCH], True),
        (["aws codeartifact login --tool pip --dry-run", TORCH], True),
        (["aws s3 ls", TORCH], True),
        ([TORCH, "aws codeartifact login --tool pip"], True),
    ],
)
def test_a_login_may_set_the_index(steps, wrong):
    assert is_found("wheel-unavailable", job(*steps)) is wrong


@pytest.mark.parametrize(
    ("command", "wrong"),
    [
        (f"SKBUILD_CMAKE_DEFINE='A=1; GGML_CUDA=ON' {LLAMA}", False),
        (f"SKBUILD_CMAKE_DEFINE=$(./defines) {LLAMA}", False),
        (f"PIP_CONFIG_SETTINGS=cmake.define.GGML_CUDA=ON {LLAMA}", False),
        (f"uv {LLAMA} --config-settings-package llama_cpp_python:cmake.args=-DGGML_CUDA=ON", False),
        (f"SKBUILD_CMAKE_DEFINE=A=1 {LLAMA}", True),
        (f"SKBUILD_CMAKE_ARGS=-DA=1 {LLAMA} -Ccmake.args=-DGGML_CUDA=ON", True),
        (f"uv {LLAMA} --config-settings-package other:cmake.args=-DGGML_CUDA=ON", True),
    ],
)
def test_a_switch_reaches_scikit_build_core(command, wrong):
    assert is_found("silent-cpu-build", dockerfile(f"RUN {command}")) is wrong


def test_settings_in_the_configuration_of_uv():
    toml = """
        config-settings = { "cmake.define.A" = "1" }
        [config-settings-package]
        llama-cpp-python = { "cmake.args" = ["-DB=2"] }
        other = { "cmake.define.C" = "3" }
    """
    [build] = events(Build, job(f"uv {LLAMA}"), {"uv.toml": toml})
    assert {name: one.text for name, one in build.defines.items()} == {"A": "1", "B": "2"}
