import pytest

from harness import findings
from package_jobs import WHL, gpu_job, image, severities

RULE = "wheel-unavailable"


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (f"pip install torch==2.6.0 -i {WHL}/cu121", ["error"]),
        (f"uv pip install --system torch==2.8.0 --extra-index-url {WHL}/cu121", ["error"]),
        (f"pip install torch==2.6.0 --no-index -f {WHL}/cu121/torch_stable.html", ["error"]),
        (f"pip install torch -i {WHL}/cu127", ["error"]),
        (f"pip install torch -i {WHL}/cu12.4", ["error"]),
        (f"pip install torch --extra-index-url {WHL}/cu127", ["warning"]),
        (f"pip install torch -i {WHL}/torch_stable.html", ["error"]),
        ("pip install torch==2.5.1+cu124", ["warning"]),
        ("pip install torch==2.1.2", ["error"]),
        ("pip install triton==2.1.0", ["error"]),
        ("pip install nvidia-cuda-runtime-cu13", ["error"]),
        (f"pip install torch pytest -i {WHL}/cu126", ["warning"]),
        (f"pip install pytest\npip install torch pytest -i {WHL}/cu126", []),
        (f"pip install torch==2.6.0 -i {WHL}/cu124", []),
        (f"pip install torch==2.9.0 -i {WHL}/cu129", []),
        (f"pip install torch==2.40.0 -i {WHL}/cu150", []),
        (f"pip install torch==2.5.1+cu124 -f {WHL}/torch_stable.html", []),
        ("pip install torch==2.1.2 -i https://wheels.example", []),
        ("python3.11 -m pip install torch==2.1.2", []),
        ("pip install nvidia-cudnn-cu13", []),
        (f"pip install torch==2.6.0 -i {WHL}/cu121 || pip install torch", []),
        (f"pip install torch==2.6.0 -i {WHL}/cu121 && echo done", ["error"]),
    ],
)
def test_install(script, expected):
    assert severities(RULE, gpu_job(script, "pytest")) == expected


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("pip install flash-attn==2.7.4.post1", ["warning"]),
        ("pip install flash-attn==2.8.3", []),
        ("pip install flash-attn", []),
        ("FLASH_ATTENTION_FORCE_BUILD=TRUE pip install flash-attn==2.6.3", []),
    ],
)
def test_prebuilt_wheel(command, expected):
    base = "pytorch/pytorch:2.8.0-cuda12.8-cudnn9-devel"
    assert severities(RULE, image(base, f"{command} --no-build-isolation")) == expected


@pytest.mark.parametrize(("python", "expected"), [("3.14", ["error"]), ("3.13", []), ("3.12", [])])
def test_index_that_ended_before_the_python(python, expected):
    assert severities(RULE, gpu_job(f"pip install torch -i {WHL}/cu121", python=python)) == expected


def test_caller_of_a_lone_script_may_name_the_index():
    assert severities(RULE, "export CUDA_HOME=/cuda\npip install torch==2.5.1+cu124") == []


@pytest.mark.parametrize(
    ("command", "written", "edit"),
    [
        ("pip install torch==2.6.0+cu126", "", f" --extra-index-url {WHL}/cu126"),
        ("pip install -r gpu.txt", "", f"--extra-index-url {WHL}/cu126\n"),
        ("suffix=-cu13; pip install nvidia-cufft$suffix", "-cu13", ""),
    ],
)
def test_fix(command, written, edit):
    files = {"gpu.txt": "numpy\ntorch==2.6.0+cu126\n"}
    (found,) = findings(gpu_job(command), files, rule="wheel-unavailable")
    assert [(one.span.text, one.text) for one in found.fix.edits] == [(written, edit)]


@pytest.mark.parametrize(
    ("python", "wanted", "expected"),
    [
        ("3.12", f"torchvision==0.21.0 -i {WHL}/cu121", ["error"]),
        ("3.12", f"torchvision==0.21.0 -i {WHL}/cu124", []),
        ("3.12", "torchvision==0.21.0+cu124", ["warning"]),
        ("3.12", f"'torch>=2.6' -i {WHL}/cu121", ["error"]),
        ("3.12", f"'torch>=2.5' -i {WHL}/cu121", []),
        ("3.12", f"'torch>=2.40' -i {WHL}/cu132", []),
        ("3.12", f"torch==2.6.0+cu123 -i {WHL}/cu124", ["error"]),
        ("3.9", "'torch>=2.9'", ["error"]),
        ("3.12", "'torch<2.2'", ["error"]),
        ("3.12", "'torch>=2.40'", []),
        ("3.9", "'torch<1.13'", []),
    ],
)
def test_ranges_and_companions(python, wanted, expected):
    steps = gpu_job(f"pip install {wanted}", python=python)
    assert severities("wheel-unavailable", steps) == expected


@pytest.mark.parametrize(("tag", "expected"), [("cp38", ["error"]), ("cp312", [])])
def test_python_of_a_manylinux_image(tag, expected):
    command = f"/opt/python/{tag}-{tag}/bin/pip install torch==2.6.0 -i {WHL}/cu124"
    assert severities(RULE, image("quay.io/pypa/manylinux_2_28_x86_64", command)) == expected


@pytest.mark.parametrize(("option", "count"), [("-c", 0), ("-r", 1)])
def test_a_constraint_on_the_torch_of_an_unknown_image(option, count):
    files = image("ours/base", f"pip install {option} pins.txt torch")
    pins = {"pins.txt": "torch==2.7.1+rocm6.3\n"}
    assert len(findings(files, pins, rule=RULE)) == count


@pytest.mark.parametrize(
    ("release", "torch", "expected"),
    [("2.8.3", "2.9.0", []), ("2.7.4.post1", "2.7.0", []), ("2.7.3", "2.7.0", ["warning"])],
)
def test_wheels_that_were_added_after_the_release(release, torch, expected):
    steps = (
        f"pip install torch=={torch}",
        f"pip install --no-build-isolation flash-attn=={release}",
    )
    assert severities(RULE, gpu_job(*steps)) == expected
    assert severities("quiet-source-build", gpu_job(*steps)) == expected
