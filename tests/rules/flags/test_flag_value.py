import pytest

from harness import findings, job

HOPPER = "[self-hosted, h100]"
TORCH = "git clone -b v2.8.0 https://github.com/pytorch/pytorch\ncd pytorch\n"


def found(*parts):
    return findings(*parts, rule="flag-value")


def with_env(line, *scripts, on=HOPPER):
    return job(*(scripts or ["pytest tests"]), on=on, keys=f"env:\n  {line}")


@pytest.mark.parametrize(
    ("line", "severity", "message", "edit"),
    [
        ('NVSHMEM_DISABLE_P2P: "off"', "warning", "reads NVSHMEM_DISABLE_P2P=off as on", "0"),
        ("HELION_DEBUG_DISTRIBUTED: true", "warning", "=true as off", "1"),
        ("HELION_DISTRIBUTED: enabled", "warning", "refuses", "1"),
        ("NVSHMEM_SYMMETRIC_SIZE: 2 GB", "warning", "refuses", "2GB"),
        ("HSA_OVERRIDE_GFX_VERSION: gfx1030", "warning", "refuses", "10.3.0"),
        ("HSA_OVERRIDE_GFX_VERSION: 'gfx90a'", "warning", "refuses", "9.0.10"),
        ("HSA_OVERRIDE_GFX_VERSION: '10.3'", "warning", "refuses", "10.3.0"),
        ("TORCH_SYMMMEM: 'nvshmem'", "warning", "refuses", "NVSHMEM"),
        ("TORCH_NCCL_BLOCKING_WAIT: 'on'", "warning", "refuses", "1"),
        ("NVSHMEM_REMOTE_TRANSPORT: ibgda", "warning", "may refuse", None),
        ("NVSHMEM_DISABLE_NVLS: ''", "warning", "an empty NVSHMEM_DISABLE_NVLS as on", None),
        ("TRITON_HIP_USE_ASYNC_COPY: 2", "warning", "as off", None),
    ],
)
def test_values(line, severity, message, edit):
    (one,) = found(with_env(line))
    assert (one.severity, one.line) == (severity, 6)
    assert message in one.message
    assert (one.fix and one.fix.edits[0].text) == edit


@pytest.mark.parametrize(
    "line",
    [
        "NVSHMEM_DISABLE_P2P: 'false'",
        "NVSHMEM_NVTX: 'off'",
        "NVSHMEM_SYMMETRIC_SIZE: 4GiB",
        "FLASH_ATTENTION_FORCE_BUILD: '0'",
        "HELION_DISTRIBUTED: true",
        "HELION_DEBUG_DISTRIBUTED: ${{ vars.DEBUG }}",
        "TRITON_INTERPRET: true",
        "USE_CUDA: disabled",
        "FORCE_CUDA: true",
    ],
)
def test_left_alone(line):
    assert found(with_env(line)) == []


@pytest.mark.parametrize(("pin", "count"), [("3.3.0", 1), ("3.4.0", 0)])
def test_the_parser_is_that_of_the_pinned_release(pin, count):
    files = with_env("TRITON_INTERPRET: true", f"pip install triton=={pin}\npytest")
    assert [one.severity for one in found(files)] == ["error"] * count


def test_a_value_that_is_replaced_before_any_command_is_not_judged():
    script = "export NVSHMEM_DISABLE_P2P=0\npytest"
    assert found(with_env("NVSHMEM_DISABLE_P2P: 'off'", script)) == []


def test_a_common_name_counts_in_its_owners_build():
    (one,) = found(TORCH + "USE_CUDA=1 USE_NCCL=disabled python setup.py bdist_wheel")
    assert (one.severity, one.message) == ("error", "PyTorch 2.8.0 reads USE_NCCL=disabled as on")


def test_a_define():
    (one,) = found("""
        === Dockerfile
        FROM rocm/dev-ubuntu-22.04:6.4.1-complete
        RUN git clone https://github.com/bitsandbytes-foundation/bitsandbytes /b
        RUN cmake -S /b -DCOMPUTE_BACKEND=rocm
    """)
    assert one.message == "bitsandbytes ignores COMPUTE_BACKEND=rocm"


def test_a_value_from_the_matrix_is_not_edited():
    keys = "strategy: {matrix: {force: [true]}}\nenv:\n  MAMBA_FORCE_BUILD: ${{ matrix.force }}"
    (one,) = found(job("pip install mamba-ssm", on=HOPPER, keys=keys))
    assert (one.severity, one.fix) == ("error", None)


@pytest.mark.parametrize(("default", "count"), [("", 1), ('=""', 1), ("=10.3.0", 0)])
def test_an_optional_build_argument_in_env(default, count):
    text = f"FROM rocm/dev-ubuntu-22.04:6.4\nARG GFX{default}\nENV HSA_OVERRIDE_GFX_VERSION=$GFX\n"
    assert len(found({"Dockerfile": text})) == count


def test_a_refusal_is_an_error_where_its_owner_is_in_sight():
    on_amd = with_env("HSA_OVERRIDE_GFX_VERSION: gfx942", on="[self-hosted, mi300x]")
    installed = with_env("TORCH_NCCL_BLOCKING_WAIT: 'on'", "pip install torch==2.8.0\npytest")
    assert [one.severity for one in (*found(on_amd), *found(installed))] == ["error", "error"]
