import pytest

from harness import findings, job

ARCHIVE = "wget https://example.org/libnvshmem-linux-x86_64-{}_cuda{}-archive.tar.xz"
CU128 = "pip install torch==2.9.0 --index-url https://download.pytorch.org/whl/cu128"
BUILD_TORCH = "git clone https://github.com/pytorch/pytorch\npip install ./pytorch"
RUN = "TORCH_SYMMMEM=NVSHMEM torchrun exchange.py"


def mismatches(cuda, script):
    workflow = job(script, keys=f"container: nvidia/cuda:{cuda}-devel-ubuntu24.04")
    return [one for one in findings(workflow) if one.rule.endswith("-mismatch")]


@pytest.mark.parametrize(
    ("cuda", "script", "subject", "edit"),
    [
        ("13.0.1", "pip install nvidia-nvshmem-cu12", "major", "13"),
        ("13.0.1", f"pip install nvidia-nvshmem-cu12\n{BUILD_TORCH}", "major", "13"),
        ("12.8.1", "uv pip install --system nvshmem4py-cu13", "major", "12"),
        ("13.0.1", "apt-get install -y libnvshmem3-cuda-12", "major", "13"),
        ("13.0.1", ARCHIVE.format("3.4.5", 12), "major", "13"),
        ("13.0.1", ARCHIVE.format("3.3.9", 13), "release", "3.3.20"),
        ("13.0.1", "pip install nvidia-nvshmem-cu13==3.2.5", "release", "3.3.20"),
        ("12.8.1", "pip install torch==2.9.0 nvidia-nvshmem-cu12==3.4.5", "torch", "3.3.20"),
        ("12.8.1", "pip install torch==2.9.0 'nvidia-nvshmem-cu12>=3.4'", "torch", None),
        ("12.8.1", f"pip install torch==2.8.0\n{RUN}", "TORCH_SYMMMEM", None),
    ],
)
def test_reported_once(cuda, script, subject, edit):
    [found] = mismatches(cuda, script)
    assert (found.rule, found.subject) == ("nvshmem-version-mismatch", subject)
    assert (found.fix and found.fix.edits[0].text) == edit


@pytest.mark.parametrize(
    ("cuda", "script"),
    [
        ("13.0.1", "pip install nvidia-nvshmem-cu13==3.3.20"),
        ("13.0.1", "pip install nvidia-nvshmem-cu13==9.0.0"),
        ("13.0.1", "pip install nvshmem4py-cu13==0.1.2"),
        ("13.0.1", "pip install nvidia-nvshmem-cu12 nvidia-nvshmem-cu13"),
        ("13.0.1", f"{CU128}\npip install nvshmem4py-cu12"),
        ("12.8.1", "pip install torch==2.9.0 'nvidia-nvshmem-cu12>=3.3'"),
        ("12.8.1", "pip install torch==2.9.0\npip install nvidia-nvshmem-cu12==3.4.5"),
        ("12.8.1", "pip install --no-deps torch==2.9.0 nvidia-nvshmem-cu12==3.4.5"),
        ("12.8.1", f"pip install torch==2.9.0\n{RUN}"),
        ("12.8.1", f"pip install torch\n{RUN}"),
    ],
)
def test_left_alone(cuda, script):
    assert mismatches(cuda, script) == []


@pytest.mark.parametrize(
    ("then", "severity"), [("true", "warning"), ("nvcc -rdc=true a.cu -lnvshmem_device", "error")]
)
def test_other_major_is_an_error_once_it_is_built_on(then, severity):
    [found] = mismatches("13.0.1", f"pip install nvidia-nvshmem-cu12\n{then}")
    assert found.severity == severity
