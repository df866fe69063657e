"""Whether a failing test fails its step, held against a real bash."""

import shutil
import subprocess
import sys

import pytest

from cilint.model.events.base import Verdict
from cilint.model.events.runs import Run
from harness import events, job

SHELLS = ["bash", "bash -e", "bash -eo pipefail", "bash -o pipefail"]
SCRIPTS = [
    "pytest",
    "pytest; echo done",
    "pytest | cat",
    "pytest 2>&1 | cat; echo done",
    "pytest && echo passed",
    "pytest && echo passed\necho done",
    "echo start && pytest\necho done",
    "pytest || true",
    "pytest || exit 3\necho done",
    "pytest | cat || exit 3",
    "pytest || status=$?\nexit ${status:-0}",
    "set +e\npytest\nstatus=$?\necho done\nexit $status",
    "pytest | cat\nexit ${PIPESTATUS[0]}",
    "pytest\nif [ $? -ne 0 ]; then exit 1; fi",
    "pytest\nif false; then echo never; fi",
    "if ! pytest; then exit 1; fi\necho done",
    "if ! pytest; then exit $?; fi",
    "output=$(pytest)\necho done",
    "export output=$(pytest)\necho done",
    'echo "$(pytest)"',
    "(pytest; echo inside)\necho done",
    "(pytest; echo inside) || exit 1",
    "{ pytest; echo inside; } | cat",
    "suite() { pytest; echo inside; }\nsuite",
    "suite() { pytest; echo inside; }\nsuite || exit 1",
    "suite() { local output=$(pytest); }\nsuite",
    "for try in 1 2 3; do pytest && break; done",
    "for try in 1 2 3; do pytest && break; sleep 0; done",
    "for try in 1 2; do pytest && exit 0; done\nexit 1",
    "n=0\nuntil pytest; do n=$((n + 1)); [ $n -lt 3 ] || exit 1; done",
    "n=0\nuntil [ $n -ge 3 ]; do pytest && break; n=$((n + 1)); done",
    "bad=0\nfor part in a b; do pytest $part || bad=1; done\nexit $bad",
    "bash -c 'pytest; echo inside'",
    "bash -ec 'pytest | cat'",
    "timeout 5 pytest\necho done",
    "env A=1 pytest | cat",
    "true && pytest && echo passed",
    "pytest && echo passed || echo failed",
]


def verdict(script, shell="bash -e"):
    keys = f"defaults: {{run: {{shell: '{shell} {{0}}'}}}}"
    runs = events(Run, job(script, on="[self-hosted, h100]", keys=keys))
    return next(run for run in runs if run.program == "pytest").failure.verdict


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("bash"), reason="needs GNU bash")
@pytest.mark.parametrize("script", SCRIPTS)
def test_verdict_agrees_with_bash(script, tmp_path):
    stub = tmp_path / "pytest"
    stub.write_text("#!/bin/sh\nexit 1\n")
    stub.chmod(0o755)
    for shell in SHELLS:
        real = subprocess.run(
            [*shell.split(), "-c", script],
            cwd=tmp_path,
            env={"PATH": f"{tmp_path}:/usr/bin:/bin"},
            capture_output=True,
            check=False,
        )
        found = verdict(script, shell)
        assert found is not Verdict.UNKNOWN, shell
        assert (found is Verdict.FAILS) == bool(real.returncode), shell


@pytest.mark.parametrize(
    ("script", "shell", "expected"),
    [
        ("pytest; echo done", "bash", Verdict.NO_ERREXIT),
        ("pytest | tee log", "bash -e", Verdict.PIPE),
        ("pytest && echo passed\necho done", "bash -e", Verdict.AND_LIST),
        ('echo "$(pytest)"', "bash -e", Verdict.SUBSTITUTION),
        ("for try in 1 2; do pytest && break; sleep 1; done", "bash -e", Verdict.STATUS_LOST),
        ("bash -c 'pytest; exit $?' | tee log", "bash -e", Verdict.PIPE),
        ("pytest | tee log || true", "bash -e", Verdict.HANDLED),
        ("set +e; pytest; echo done", "bash -e", Verdict.HANDLED),
        ("for p in a b; do if pytest $p; then echo ok; fi; done", "bash -e", Verdict.HANDLED),
        ("pytest &\nwait $!", "bash -e", Verdict.UNKNOWN),
        ("trap 'bad=1' ERR\nbad=0\npytest\nexit $bad", "bash", Verdict.UNKNOWN),
        ("source /opt/ci/common.sh\npytest\necho done", "bash", Verdict.UNKNOWN),
        ('pytest && echo ok=1 >> "$GITHUB_OUTPUT"\necho done', "bash -e", Verdict.UNKNOWN),
        ('pytest || echo BAD=1 >> "$GITHUB_ENV"', "bash -e", Verdict.UNKNOWN),
    ],
)
def test_cause(script, shell, expected):
    assert verdict(script, shell) is expected


def test_a_loop_without_errexit_keeps_only_its_last_suite_s_status():
    assert verdict("for part in a b; do pytest $part; done", "bash") is Verdict.NO_ERREXIT
    assert verdict("for part in a b; do pytest $part; done", "bash -e") is Verdict.FAILS


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("set +e\npytest\necho done\nexit $?", Verdict.OVERWRITTEN),
        ("set +e\npytest\necho done\nif [[ $? -ne 0 ]]; then exit 1; fi", Verdict.OVERWRITTEN),
        ("set +e\npytest\nctest\nexit $?", Verdict.HANDLED),
        ("pytest &\nwait", Verdict.BARE_WAIT),
        ("pytest &\nwait $!", Verdict.UNKNOWN),
        ("pytest &\nwait $(jobs -p)", Verdict.UNKNOWN),
        ("(pytest || touch failed) &\nwait", Verdict.UNKNOWN),
        ("pytest > log &\nwait\nif grep -q FAILED log; then exit 1; fi", Verdict.UNKNOWN),
    ],
)
def test_slips_that_lose_a_test_s_status(script, expected):
    assert verdict(script) is expected


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("pytest", Verdict.FAILS),
        ("pytest\nWrite-Host done", Verdict.FAILS),
        ("pytest\ngit status", Verdict.LAST_CODE),
        ("pytest\nif ($LASTEXITCODE) { exit 1 }\ngit status", Verdict.FAILS),
        ("$PSNativeCommandUseErrorActionPreference = $true\npytest\ngit status", Verdict.UNKNOWN),
    ],
)
def test_powershell_ends_with_its_last_program_s_status(script, expected):
    [test] = events(Run, job(script, on="[self-hosted, windows, h100]"))
    assert test.failure.verdict is expected
