import pytest

from harness import findings, job


def found(step, on="mi300", keys=""):
    return findings(job(step, on=on, keys=keys), rule="wrong-vendor-tool")


@pytest.mark.parametrize(
    ("step", "on"),
    [
        ("nvidia-smi", "mi300"),
        ("rocm-smi", "h100"),
        ("sudo nvidia-smi -L", "[self-hosted, xpu]"),
        ("set -o pipefail\nn=$(nvidia-smi -L | wc -l)", "mi300"),
    ],
)
def test_reports(step, on):
    assert len(found(step, on)) == 1


def test_by_the_image():
    assert len(found("nvidia-smi", "self-hosted", "container: rocm/pytorch:latest")) == 1


@pytest.mark.parametrize(
    "step",
    [
        "rocm-smi",
        "nvidia-smi || true",
        "nvidia-smi || rocm-smi",
        "nvidia-smi | head",
        "if command -v nvidia-smi; then nvidia-smi; fi",
        "which nvidia-smi && nvidia-smi\necho done",
        "- run: nvidia-smi\n  continue-on-error: true",
        "- run: nvidia-smi\n  if: vars.VENDOR == 'nvidia' && false",
    ],
)
def test_leaves_alone(step):
    assert found(step) == []


def test_wheels_do_not_tell_the_hardware():
    step = "pip install torch --index-url https://download.pytorch.org/whl/rocm6.4\nnvidia-smi"
    assert found(step, "[self-hosted, gpu]") == []


def test_maker_in_the_label_may_be_the_processors():
    assert found("nvidia-smi", "[amd, gpu]") == []
    assert len(found("nvidia-smi", "[amd, gpu]", "container: rocm/pytorch:latest")) == 1
    assert len(found("nvidia-smi", "[amd, mi300]")) == 1


def test_image_that_is_given_the_other_vendors_gpus():
    keys = "container: {image: 'rocm/dev-ubuntu-24.04:6.4', options: --gpus all}"
    assert found("nvidia-smi", "self-hosted", keys) == []
