import pytest

from harness import findings
from package_jobs import EXTENSION, gpu_job, image, severities

RULE = "quiet-source-build"
CLONE = "git clone https://github.com/triton-lang/triton\ncd triton\n"


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("pip install .", ["warning"]),
        ("pip wheel -v -q .", ["warning"]),
        ("PIP_VERBOSE=1 uv pip install .", ["warning"]),
        ("pip install git+https://github.com/triton-lang/triton", ["warning"]),
        ("pip install https://github.com/triton-lang/triton/archive/v3.4.0.zip", ["warning"]),
        ("gh repo clone triton-lang/triton /t -- --depth 1\npip install /t", ["warning"]),
        ("pip install -verbose .", ["error"]),
        ("pip install -v .", []),
        ("PIP_VERBOSE=1 pip install .", []),
        ("pip config set global.verbose 1\npip install .", []),
        ("pip install $(cat /flags) .", []),
        ("uv build", []),
        ("python -m build", []),
        ("pip install triton dist/*.whl", []),
    ],
)
def test_triton(command, expected):
    assert severities(RULE, gpu_job(CLONE + command)) == expected


def test_folder_that_is_not_there_to_read():
    assert severities(RULE, gpu_job("pip install ./kernels")) == ["note"]
    assert severities(RULE, gpu_job("pip install /opt/rocm/share/amd_smi")) == []
    assert severities(RULE, gpu_job("pip install /data/shared/models")) == []
    assert severities(RULE, gpu_job("cp -r /data/shared/models .\npip install ./models")) == []


def test_other_extension_is_a_note():
    assert severities(RULE, gpu_job("pip install --no-build-isolation ."), EXTENSION) == ["note"]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("pip install flash-attn==2.8.3", []),
        ("pip install flash-attn", ["note"]),
        ("pip install flash-attn==2.6.3", ["warning"]),
        ("FLASH_ATTENTION_FORCE_BUILD=TRUE pip install flash-attn==2.8.3", ["warning"]),
        ("pip install llama-cpp-python --extra-index-url https://wheels.example/cu124", []),
    ],
)
def test_downloaded_wheel_compiles_nothing(command, expected):
    base = "pytorch/pytorch:2.8.0-cuda12.8-cudnn9-devel"
    assert severities(RULE, image(base, f"{command} --no-build-isolation")) == expected


def test_remedy_under_cibuildwheel_is_its_own_setting():
    steps = gpu_job("CIBW_BUILD_FRONTEND=pip cibuildwheel")
    (found,) = findings(steps, EXTENSION, rule=RULE)
    assert "build-verbosity" in found.suggestion


def test_notes_on_one_project_are_one_finding():
    steps = gpu_job("pip install --no-build-isolation .", "pip wheel --no-build-isolation .")
    (found,) = findings(steps, EXTENSION, rule=RULE)
    assert found.message.endswith("(2 places)")
    assert [edit.text for edit in found.fix.edits] == [" -v", " -v"]


def test_hosted_runner_without_a_toolkit_compiles_no_gpu_code():
    scripts = ("pip install torch", "pip install --no-build-isolation .")
    assert severities(RULE, gpu_job(*scripts, on="ubuntu-24.04"), EXTENSION) == []


@pytest.mark.parametrize(
    ("switch", "expected"),
    [("DS_BUILD_OPS=1", ["warning"]), ("DS_BUILD_FUSED_ADAM=1", ["note"]), ("", [])],
)
def test_build_is_long_only_with_all_its_parts(switch, expected):
    assert (
        severities(RULE, gpu_job(f"{switch} pip install --no-build-isolation deepspeed"))
        == expected
    )


@pytest.mark.parametrize(
    ("torch", "expected"),
    [("torch", ["warning"]), ("torch==2.12.0", ["warning"]), ("torch==2.8.0", ["note"])],
)
def test_no_release_has_a_wheel_for_a_recent_torch(torch, expected):
    steps = gpu_job(f"pip install {torch}", "pip install --no-build-isolation flash-attn")
    assert severities(RULE, steps) == expected


ENGINE = "transformer-engine @ git+https://github.com/NVIDIA/TransformerEngine"
SYNCED = {"pyproject.toml": f'[project]\nname = "demo"\ndependencies = ["{ENGINE}@v2.5"]\n'}


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("uv sync\nuv run pytest\nuv sync --reinstall", ["warning"]),
        ("uv sync\nuv sync --no-cache --reinstall", ["warning", "warning"]),
        ("uv run pytest", []),
    ],
)
def test_uv_builds_a_dependency_once(script, expected):
    assert severities(RULE, gpu_job(script), SYNCED) == expected


@pytest.mark.parametrize(("script", "expected"), [("uv run pytest", []), ("uv sync", ["note"])])
def test_lone_script_may_find_a_dependency_cached(script, expected):
    files = {"ci/test.sh": f"#!/bin/bash\nnvidia-smi\n{script}\n"}
    assert severities(RULE, files, SYNCED) == expected


def test_override_is_what_uv_builds():
    override = f'[tool.uv]\noverride-dependencies = ["{ENGINE}@v2.6"]\n'
    files = {"pyproject.toml": SYNCED["pyproject.toml"] + override}
    (found,) = findings(gpu_job("uv sync"), files, rule=RULE)
    assert [one.span.line for one in found.related if one.span.path == "pyproject.toml"] == [5]


@pytest.mark.parametrize(
    ("wheel", "expected"), [("/wheels/vllm.whl", []), ("$(cat /wheel)", []), ("", ["warning"])]
)
def test_vllm_with_the_place_of_a_precompiled_wheel(wheel, expected):
    clone = "git clone https://github.com/vllm-project/vllm"
    steps = gpu_job(clone, f"VLLM_PRECOMPILED_WHEEL_LOCATION={wheel} pip install ./vllm")
    assert severities(RULE, steps) == expected


@pytest.mark.parametrize(("test", "expected"), [("true", ["warning"]), ("./probe", ["note"])])
def test_branch_of_a_lone_script(test, expected):
    clone = "git clone https://github.com/triton-lang/triton"
    script = f"#!/bin/bash\n{clone}\nif {test}; then pip install ./triton; fi\n"
    assert severities(RULE, {"ci/build.sh": script}) == expected


@pytest.mark.parametrize(("compiler", "expected"), [("nvcc", []), ("hipcc", ["warning"])])
def test_branch_for_another_vendor(compiler, expected):
    command = f"if command -v {compiler}; then pip install --no-build-isolation flash-attn; fi"
    base = "rocm/pytorch:rocm6.4.1_ubuntu24.04_py3.12_pytorch_release_2.7.1"
    assert severities(RULE, image(base, command)) == expected


@pytest.mark.parametrize(("option", "expected"), [("", []), ("--no-build-isolation", ["warning"])])
def test_kernels_that_are_skipped_without_torch(option, expected):
    clone = "git clone https://github.com/ROCm/aiter /aiter"
    install = f"PREBUILD_KERNELS=1 pip install {option} /aiter"
    assert severities(RULE, image("rocm/pytorch:latest", clone, install)) == expected
