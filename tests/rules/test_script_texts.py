"""Findings whose weight or advice depends on the text of a script."""

import pytest

from gpu_projects import EXTENSION, PIP, TORCH, cmake, cuda, edits, image
from harness import findings, job
from package_jobs import AMD, NVIDIA, gpu_job, severities


@pytest.mark.parametrize(
    ("imports", "expected"),
    [
        ("import os, pandas as pd\nfrom matplotlib import pyplot", "note"),
        ("import pandas, torch", "error"),
        ("import pandas\nfrom . import model", "error"),
        ("import pandas\ndef run():\n    from ours.model import Net", "error"),
        ("import pandas, subprocess", "error"),
    ],
)
def test_a_script_that_is_named_for_the_gpu(imports, expected):
    workflow = gpu_job("pip install -r requirements.txt", "python gpu_timeline.py", on=AMD)
    files = {"requirements.txt": "torch==2.7.1\npandas\n", "gpu_timeline.py": imports}
    assert severities("torch-wrong-backend", workflow, files) == [expected]


@pytest.mark.parametrize(("ending", "expected"), [(".whl", "warning"), ("*", "note")])
def test_an_argument_whose_name_no_shell_can_read(ending, expected):
    files = image(cuda("12.6.3"), "ARG cuda-suffix=cu12", f"pip install a_${{cuda_suffix}}{ending}")
    [finding] = findings(files, rule="setting-lost")
    assert (finding.severity, finding.fix) == (expected, None)
    assert finding.suggestion.startswith("rename cuda-suffix to cuda_suffix")


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ('docker run --gpus all ours bash -c "\npytest a\npytest b\n"', "the text that is given"),
        ("bash ci/test.sh", "the script"),
    ],
)
def test_the_advice_names_the_shell_that_lacks_errexit(script, expected):
    files = {"ci/test.sh": "pytest a\npytest b\n"}
    [finding] = findings(job(script, on=NVIDIA), files, rule="gpu-failure-masked")
    assert finding.suggestion.startswith(f"start {expected}")


def test_a_bound_is_mended_without_its_local_version():
    [finding] = findings(job("pip install torch>=2.0.0+cu118", on=NVIDIA), rule="setting-mangled")
    assert edits(finding) == [("torch>=2.0.0+cu118", '"torch>=2.0.0"')]


@pytest.mark.parametrize(("mark", "count"), [("", 0), ("# ", 1)])
def test_targets_that_a_cmake_project_puts_together(mark, count):
    flags = mark + "list(APPEND flags -gencode arch=compute_${one},code=sm_${one})\n"
    files = (cmake(after=flags), image(cuda("12.6.3"), "cmake -B b"))
    assert len(findings(*files, rule="arch-list-missing")) == count


def test_the_advice_inside_double_quotes_has_single_ones():
    step = 'docker run --gpus all ours bash -c "pip install triton>=3.4"'
    [finding] = findings(job(step, on=NVIDIA), rule="setting-mangled")
    assert finding.suggestion == "write 'triton>=3.4'"


def test_pipefail_is_not_switched_on_before_head():
    [finding] = findings(job("pytest tests | head -50", on=NVIDIA), rule="gpu-failure-masked")
    assert (finding.suggestion.partition(",")[0], finding.fix) == (
        "use tail in place of head",
        None,
    )


@pytest.mark.parametrize(("call", "count"), [("write_text", 0), ("name.count", 1)])
def test_a_program_that_rewrites_the_projects_targets(call, count):
    project = """
        === pyproject.toml
        [build-system]
        requires = ["scikit-build-core"]
        build-backend = "scikit_build_core.build"
        [tool.scikit-build.cmake.define]
        CMAKE_CUDA_ARCHITECTURES = "native"
    """
    program = f'path = Path("pyproject.toml")\npath.{call}(with_cuda_targets(path))\n'
    build = image(cuda("12.6.3"), "python retarget.py", "pip install -v .")
    found = findings(project, cmake(), build, {"retarget.py": program}, rule="arch-list-missing")
    assert len(found) == count


@pytest.mark.parametrize(("prefix", "count"), [("TORCH_CUDA_ARCH_LIST=9.0 ", 0), ("", 1)])
def test_an_export_that_its_own_build_repeats_is_not_lost(prefix, count):
    first = f"export TORCH_CUDA_ARCH_LIST=9.0 && {(prefix and prefix + PIP) or 'true'}"
    assert len(findings(EXTENSION, image(TORCH, first, PIP), rule="setting-lost")) == count


def test_the_targets_of_a_fork_of_rocm_are_unknown():
    files = image("ours/base", "hipcc --offload-arch=gfx928 --offload-arch=gfx924 a.hip")
    assert [one.span.text for one in findings(files, rule="arch-unsupported")] == ["gfx924"]


@pytest.mark.parametrize("ending", ["exit $?", "exit $(shell cat code)"])
def test_a_recipe_that_exits_after_a_failure_masks_nothing(ending):
    files = {"Makefile": f"check:\n\tpytest tests || {ending}\n\techo done\n"}
    assert findings(job("make", on=NVIDIA), files, rule="gpu-failure-masked") == []


@pytest.mark.parametrize(("option", "count"), [("-c", 0), ("-r", 1)])
def test_a_constraint_on_the_torch_of_an_unknown_image(option, count):
    files = image("ours/base", f"pip install {option} pins.txt torch")
    pins = {"pins.txt": "torch==2.7.1+rocm6.3\n"}
    assert len(findings(files, pins, rule="wheel-unavailable")) == count
