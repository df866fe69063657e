"""A fault on a leg that sampling skips."""

from harness import WORKFLOW, job, write

KEYS = "container: nvidia/cuda:12.4.1-devel-ubuntu22.04\nstrategy: {matrix: {python: [a, b]}}"
LONG = "true\n" * 900 + "nvcc -arch=sm_90 a.cu"
FAULT = "- if: matrix.python == 'b'\n  run: nvcc -arch=sm_100 a.cu"


def test_it_is_found_and_can_be_baselined(run, tmp_path):
    write(tmp_path, job(LONG, FAULT, keys=KEYS))
    assert (run("check").code, run("check", "--every-leg").code) == (0, 1)
    run("baseline", "--every-leg")
    assert run("check", "--every-leg").code == 0


def test_a_safe_fix_keeps_its_suppression(run, tmp_path):
    write(tmp_path, job(LONG, f"{FAULT}  # cilint: ignore[arch-unsupported] known", keys=KEYS))
    assert "unless `--every-leg` needs it" in run("check", "--fix").out
    assert "ignore[arch-unsupported]" in (tmp_path / WORKFLOW).read_text()
    assert "unused-suppression" not in run("check", "--every-leg").out


def test_a_test_that_only_a_skipped_leg_meets_is_not_dead(run, tmp_path):
    rows = "[{cuda: 12.2.0, python: a}, {cuda: 12.2.2, python: b}, {cuda: 12.2.0, python: b}]"
    step = "- if: matrix.python == 'b' && matrix.cuda == '12.2.0'\n  run: make docs"
    write(tmp_path, job(LONG, step, keys=f"strategy: {{matrix: {{include: {rows}}}}}"))
    assert run("check", "--select", "dead-condition").code == 0


def test_a_selector_that_no_leg_meets_is_dead_though_legs_are_skipped(run, tmp_path):
    keys = "strategy: {matrix: {cuda: [12.6.3], publish: [12.4.1], python: [a, b]}}"
    step = "- if: matrix.cuda == matrix.publish\n  run: make upload"
    write(tmp_path, job(LONG, step, keys=keys))
    assert run("check", "--select", "dead-condition").code == 1
