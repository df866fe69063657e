import pytest

from harness import WORKFLOW, findings, job

GPU = "[self-hosted, h100]"
RANKS = "torchrun --nproc-per-node 4 train.py"


def found(*parts):
    return findings(*parts, rule="gpu-job-timeout")


@pytest.mark.parametrize("script", [RANKS, "mpirun -np 2 ./allreduce", f"bash -c '{RANKS}'"])
def test_distributed_work(script):
    (finding,) = found(job(script, on=GPU))
    assert finding.severity == "warning"
    assert [edit.text for edit in finding.fix.edits] == ["    timeout-minutes: 60\n"]


def test_one_note_a_file():
    second = f"  other:\n    runs-on: {GPU}\n    steps:\n      - run: pytest\n"
    (finding,) = found({WORKFLOW: job("pytest", on=GPU)[WORKFLOW] + second})
    assert finding.severity == "note"
    assert "1 more" in finding.message


def test_limit_on_another_step_does_not_cover():
    assert found(job("- run: pytest\n  timeout-minutes: 5", RANKS, on=GPU))


@pytest.mark.parametrize(
    "workflow",
    [
        job(RANKS, on=GPU, keys="timeout-minutes: 30"),
        job(f"- run: {RANKS}\n  timeout-minutes: 30", on=GPU),
        job(f"timeout 30m {RANKS}", on=GPU),
        job("pytest --timeout=60", on=GPU),
        job(RANKS),
    ],
)
def test_left_alone(workflow):
    assert found(workflow) == []


def test_listing_the_tests_cannot_hang():
    assert found(job("ctest -N\nctest --timeout 600", on=GPU)) == []


def test_gitlab_has_a_limit_of_its_own():
    assert found(f"=== .gitlab-ci.yml\nranks:\n  tags: [h100]\n  script: [{RANKS}]\n") == []


def test_buildkite_step_gets_a_new_first_key():
    text = f"steps:\n  - label: ranks\n    agents: {{queue: h100}}\n    command: {RANKS}\n"
    (finding,) = found({".buildkite/pipeline.yml": text})
    (edit,) = finding.fix.edits
    mended = text[: edit.span.start] + edit.text + text[edit.span.end :]
    assert "  - timeout_in_minutes: 60\n    label: ranks\n" in mended
    assert found({".buildkite/pipeline.yml": mended}) == []


def test_a_launch_is_shown_before_a_test_that_is_only_named_so():
    (finding,) = found(job("pytest -m multi_gpu", RANKS, on="linux.g5.12xlarge.nvidia.gpu"))
    assert finding.related[0].span.text == RANKS


def test_tests_that_are_left_out_are_no_distributed_work():
    (finding,) = found(job("pytest -m 'not distributed'", on="linux.g5.12xlarge.nvidia.gpu"))
    assert finding.severity == "note"


def test_scripts_of_a_documentation_job():
    text = job("python site.py", on=GPU)[WORKFLOW]
    assert len(found({WORKFLOW: text})) == 1
    assert found({WORKFLOW: text.replace("  job:", "  docs:")}) == []


NESTED = {
    "scan/pytest.ini": "[pytest]\ntimeout = 600\n",
    "scan/tests/test_scan.py": "",
    "other/test_other.py": "",
}


@pytest.mark.parametrize(
    ("script", "files", "count"),
    [
        ("torchrun --nproc-per-node 4 -m pytest --timeout=600", {}, 0),
        ("PYTEST_TIMEOUT=600 pytest", {}, 0),
        ("pytest", {"pytest.ini": "[pytest]\ntimeout = 600\n"}, 0),
        ("pytest", {"pytest.ini": "[pytest]\n# timeout = 600\n"}, 1),
        ("mpirun -n 4 pytest scan/tests", NESTED, 0),
        ("pytest scan/tests/test_scan.py::test_long", NESTED, 0),
        ("cd scan/tests && pytest", NESTED, 0),
        ("pytest other", NESTED, 1),
        ("pytest -c ci/gpu.ini", {"ci/gpu.ini": "[pytest]\naddopts = --timeout=60\n"}, 0),
    ],
)
def test_limit_of_the_test_runner(script, files, count):
    assert len(found(job(script, on=GPU), files)) == count


def test_scheduler_has_limits_of_its_own():
    assert [one.severity for one in found(job("srun -n 4 ./allreduce", on=GPU))] == ["note"]
