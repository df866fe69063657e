import pytest

from package_jobs import AMD, WHL, gpu_job, image, severities

RULE = "package-mismatch"


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("pip install cupy-cuda12x", ["error"]),
        ("pip install 'jax[cuda12-local]'", ["warning"]),
        ("pip install onnxruntime-gpu==1.20.0", ["warning"]),
        ("pip install nvidia-cublas-cu12 nvidia-cufft-cu12", ["warning"]),
        ("pip install nvidia-cublas-cu12 faster-whisper", ["note"]),
        ("pip install nvidia-cuda-nvcc-cu12 && pip install flash-attn", ["warning"]),
        ("pip install 'nvidia-cutlass-dsl>=4.4'", ["note"]),
        ("pip install nvidia-cuda-runtime-cu12", ["warning"]),
        ("pip install nvidia-cuda-runtime-cu12 nvidia-cublas-cu12 cupy-cuda12x", []),
        ("pip install nvidia-cutlass-dsl==4.3.0", []),
        ("pip install 'onnxruntime-gpu[cuda,cudnn]==1.22.0'", []),
        ("pip install 'jax-cuda12-plugin[with_cuda]'", []),
        ("pip install 'jax[cuda12]' cupy-cuda12x", []),
        ("pip install cuml-cu12", []),
        ("pip install 'nvidia-cutlass-dsl[cu13]'", []),
        ("pip install cupy-cuda12x && pip install torch==2.8.0", []),
        ("pip install vllm==0.10.0 cupy-cuda12x", []),
        ("pip install cupy-cuda13x nvidia-cudnn-cu12 'jax[cuda12]' onnxruntime-gpu", []),
        ("pip install torch==2.8.0 cupy-cuda12x", []),
        ("pip install cupy-cuda12x && pip uninstall -y cupy-cuda12x", []),
        ("pip install 'cupy-cuda12x; sys_platform == \"win32\"'", []),
    ],
)
def test_cuda_major(command, expected):
    assert severities(RULE, image("nvidia/cuda:13.0.1-devel-ubuntu24.04", command)) == expected


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("pip install torch==2.8.0 torchvision==0.22.0", ["error"]),
        ("uv pip install --system torch==2.8.0 triton==3.3.0", ["error"]),
        ("pip install torch==2.8.0 torchvision==0.23.0 triton==3.4.0", []),
        ("pip install --no-deps torch==2.8.0 torchvision==0.22.0", []),
        ("pip install torch==2.8.0\npip install triton==3.3.0", []),
        ("pip install torch==2.7.1 'triton>=3.4'", ["error"]),
        ("pip install torch==2.7.1 'torchvision>=0.23'", ["error"]),
        ("pip install 'torch>=2.7' torchvision==0.20.1", ["error"]),
        ("pip install torchaudio==2.7.1 torchvision==0.20.1", ["error"]),
        ("pip install torch==2.7.1 'torchvision>=0.20' 'torchaudio>=2.8'", []),
        ("pip install torch==2.7.1 'torchvision<0.20'", []),
        ("pip install torch==2.13.0 torchaudio==2.11.1", []),
    ],
)
def test_pins_of_one_call(script, expected):
    assert severities(RULE, gpu_job(script, on="[self-hosted, linux, h100]")) == expected


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("pip install triton", ["warning"]),
        ("pip uninstall -y pytorch-triton-rocm\npip install triton", []),
        ("pip install --force-reinstall triton", []),
        ("pip install -U triton", []),
        ("pip install -U pytest triton", ["warning"]),
        ("pip install git+https://github.com/triton-lang/triton#egg=triton", []),
    ],
)
def test_second_triton(script, expected):
    steps = gpu_job(f"pip install torch==2.8.0 -i {WHL}/rocm6.4", script, on=AMD)
    assert severities(RULE, steps) == expected


@pytest.mark.parametrize(
    ("flavour", "command", "expected"),
    [
        ("cu130", "pip install -U nvidia-cudnn-cu12", ["warning"]),
        ("cu128", "uv pip install --system nvidia-nccl-cu13==2.28.3", ["warning"]),
        ("cu130", "pip install -U nvidia-cudnn-cu13", []),
        ("cu130", "pip install 'nvidia-cudnn-cu12<9'", []),
        ("cu128", "pip install nvidia-cudnn-cu11", []),
        ("cu130", "pip install nvidia-nccl-cu12 && pip install -I nvidia-nccl-cu13", []),
    ],
)
def test_library_over_the_one_that_torch_brings(flavour, command, expected):
    steps = image("python:3.12", f"pip install torch==2.9.1 -i {WHL}/{flavour}", command)
    assert severities(RULE, steps) == expected


@pytest.mark.parametrize(("python", "expected"), [("3.11", ["error"]), ("3.12", [])])
def test_torch_that_pins_no_triton_under_its_newest_python(python, expected):
    steps = image(f"python:{python}", f"pip install torch==2.3.0 triton==3.0.0 -i {WHL}/cu121")
    assert severities(RULE, steps) == expected


@pytest.mark.parametrize(
    ("between", "second", "expected"),
    [
        ("true", f"torch==2.8.0 -i {WHL}/rocm6.4", ["warning"]),
        ("true", f"pytorch-triton-rocm -i {WHL}", ["warning"]),
        ("pip uninstall -y triton", f"pytorch-triton-rocm -i {WHL}", []),
        ("true", "triton==3.4.0", []),
    ],
)
def test_triton_that_was_there_first(between, second, expected):
    steps = gpu_job("pip install triton", between, f"pip install {second}", on=AMD)
    assert severities(RULE, steps) == expected


@pytest.mark.parametrize(("cuda", "expected"), [("11.8.0", ["warning"]), ("12.4.1", [])])
def test_unpinned_release_goes_by_the_python(cuda, expected):
    steps = image(f"nvidia/cuda:{cuda}-runtime-ubuntu22.04", "pip install onnxruntime-gpu")
    assert severities(RULE, steps) == expected


def test_two_tritons_that_one_command_names():
    assert severities(RULE, gpu_job(f"pip install triton pytorch-triton -i {WHL}/cu129")) == [
        "note"
    ]


@pytest.mark.parametrize(
    ("first", "expected"), [("true", "warning"), ("pip install -U pip", "error")]
)
def test_pip_of_an_old_image_may_not_check_pins(first, expected):
    commands = (
        "apt-get install -y python3-pip",
        first,
        "pip install torch==2.1.0 torchvision==0.15.2",
    )
    assert severities(RULE, image("nvidia/cuda:11.8.0-runtime-ubuntu20.04", *commands)) == [
        expected
    ]


@pytest.mark.parametrize(("system", "expected"), [("linux, ", ["error"]), ("", ["warning"])])
def test_torch_is_only_known_to_pin_triton_on_linux(system, expected):
    steps = gpu_job("pip install torch==2.6.0 triton==3.4.0", on=f"[self-hosted, {system}h100]")
    assert severities(RULE, steps) == expected


@pytest.mark.parametrize(("local", "expected"), [("cu124", ["error"]), ("acme3.0", [])])
def test_another_vendors_builds_have_pins_of_their_own(local, expected):
    pins = f"torch==2.6.0+{local} torchvision==0.15.1+{local}"
    command = f"pip install {pins} -i https://download.pytorch.org/whl/cu124"
    assert severities("package-mismatch", gpu_job(command)) == expected
