"""Findings whose weight depends on what a script imports, or on whether a part is built."""

import pytest

from gpu_projects import cmake, cuda, image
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


@pytest.mark.parametrize(("test", "expected"), [("EXISTS /opt/extra", "note"), ("TRUE", "error")])
def test_a_host_compiler_for_a_part_that_may_not_be_built(test, expected):
    project = cmake("", after=f"if({test})\nenable_language(CUDA)\nendif()\n")
    install = "apt-get install -y g++-12"
    build = image(cuda("11.8.0"), install, "cmake -B b -DCMAKE_CUDA_HOST_COMPILER=g++-12")
    assert severities("host-compiler-unsupported", project, build) == [expected]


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
