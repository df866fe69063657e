import pytest

from harness import findings, job

ASSERT = "python -c 'import torch; assert torch.cuda.is_available()'"
BASH = "defaults: {run: {shell: bash}}"


def in_container(script):
    keys = "container: pytorch/pytorch:2.7.1-cuda12.8-cudnn9-devel"
    workflow = job(script, on="[self-hosted, a100]", keys=keys)
    return len(findings(workflow, rule="container-without-gpu"))


@pytest.mark.parametrize(
    ("program", "count"),
    [
        ("assert torch.cuda.is_available(), 'none'", 1),
        ("assert torch.cuda.device_count() >= 2 and ok", 1),
        ("if not torch.cuda.is_available():\n    print('none')\n    sys.exit(1)", 1),
        ("if not torch.cuda.is_available(): raise RuntimeError('none')", 1),
        ("sys.exit(0 if torch.cuda.is_available() else 1)", 1),
        ("sys.exit(not torch.cuda.is_available())", 1),
        ("print(torch.cuda.is_available())", 0),
        ("assert not torch.cuda.is_available()", 0),
        ("assert torch.cuda.device_count() == 0", 0),
        ("assert torch.cuda.is_available() or cpu", 0),
        ("if gpu: assert torch.cuda.is_available()", 0),
        ("if cpu: sys.exit()\nassert torch.cuda.is_available()", 0),
        ("if not torch.cuda.is_available(): raise SystemExit(0)", 0),
        ("assert torch.cuda.is_available() (", 0),
    ],
)
def test_what_a_program_demands(program, count):
    assert in_container(f"python - <<'END'\nimport sys, torch\n{program}\nEND") == count


@pytest.mark.parametrize("script", ["{} || true", "if {}; then echo yes; fi", "{} && echo a\nls"])
def test_a_check_that_may_fail_only_asks(script):
    assert in_container(script.format(ASSERT)) == 0


@pytest.mark.parametrize(
    ("check", "count"),
    [(ASSERT, 1), (f"/opt/other/bin/{ASSERT}", 0), (f"docker run --gpus all own {ASSERT}", 0)],
)
def test_only_the_torch_that_is_checked_must_see_the_gpu(check, count):
    workflow = job("pip install torch==2.8.0", check, on="[self-hosted, windows, a100]", keys=BASH)
    assert len(findings(workflow, rule="torch-wrong-backend")) == count
