import pytest

from harness import findings, job

HOPPER = "[self-hosted, h100]"
PROJECT = """
    === CMakeLists.txt
    project(halo LANGUAGES CXX CUDA)
    option(HALO_WITH_NVSHMEM "" OFF)
"""


def found(*parts):
    return findings(*parts, rule="flag-misspelt")


@pytest.mark.parametrize(
    ("script", "meant"),
    [
        ("export TORCH_CUDA_ARCH_LSIT=9.0\npip install .", "TORCH_CUDA_ARCH_LIST"),
        ("PYTORCH_CUDA_ARCH_LIST=9.0 pip install ./pytorch", "TORCH_CUDA_ARCH_LIST"),
        ("CUDA_VISIBLE_DEVICE=0 pytest", "CUDA_VISIBLE_DEVICES"),
        ('echo "NCCL_SOCKET_IFNAM=eth0" >> $GITHUB_ENV', "NCCL_SOCKET_IFNAME"),
        ("docker run -e TORCH_SYMMEM=NVSHMEM image pytest", "TORCH_SYMMMEM"),
        ("cmake -B out -DCMAKE_CUDA_ARCHITECTURE=90", "CMAKE_CUDA_ARCHITECTURES"),
        ("cmake -B out -D HALO_WITH_NVSHEM:BOOL=ON", "HALO_WITH_NVSHMEM"),
        ("CMAKE_ARGS=-DGGML_CUDAA=on pip install llama-cpp-python", "GGML_CUDA"),
    ],
)
def test_slips(script, meant):
    (one,) = found(PROJECT, job("- uses: actions/checkout@v4", script, on=HOPPER))
    assert (one.severity, one.fix.edits[0].text) == ("warning", meant)


@pytest.mark.parametrize(
    "script",
    [
        "CUDA_VISIBLE_DEVICE=0\npytest",
        "export CUDA_VISIBLE_DEVICE=0\necho $CUDA_VISIBLE_DEVICE",
        "export HIP_VISIBLE_DEVICES=0 VLLM_USE_V2=1 MIN_JOBS=1",
        "export PYTORCH3D_BUILD_NUMBER=1 TORCHAO_CUDA_ARCH_LIST=9.0",
        "export USE_DISTRIBUTE=1\npytest",
    ],
)
def test_left_alone(script):
    assert found(job(script, on=HOPPER)) == []


def test_a_name_that_the_repository_reads():
    files = job("CUDA_VISIBLE_DEVICE=0 pytest", on=HOPPER)
    assert found(files, {"conftest.py": 'os.environ["CUDA_VISIBLE_DEVICE"]'}) == []


def test_a_slip_that_was_copied():
    assert len(found(job(*["CUDA_VISIBLE_DEVICE=0 pytest"] * 2, on=HOPPER))) == 2


def test_a_common_name_counts_in_its_owners_build():
    (one,) = found("""
        git clone https://github.com/pytorch/pytorch
        USE_CUDA=1 USE_DISTRIBUTE=1 pip install -v ./pytorch
    """)
    assert one.suggestion == "write USE_DISTRIBUTED"


@pytest.mark.parametrize(("folder", "count"), [("porch", 0), ("kernels", 1)])
def test_a_prefix_that_is_a_name_in_the_repository(folder, count):
    assert len(found(job(f"PORCH_CUDA_ARCH_LIST=9.0 pip install ./{folder}", on=HOPPER))) == count


@pytest.mark.parametrize(("beside", "count"), [("", 1), ("-DSCAN_BUILD_TESTS=ON", 0)])
def test_a_name_beside_the_projects_option_is_meant_to_differ(beside, count):
    project = {"CMakeLists.txt": 'project(scan CUDA)\noption(SCAN_BUILD_TESTS "" OFF)\n'}
    workflow = job(f"cmake -B build -DSCAN_BUILD_TEST=OFF {beside}", on="[self-hosted, h100]")
    assert len(findings(workflow, project, rule="flag-misspelt")) == count


@pytest.mark.parametrize(("folder", "severity"), [(".", "note"), ("./pytorch", "warning")])
def test_another_first_word_where_the_flags_project_is_not_built(folder, severity):
    script = f"export TORCH_BUILD_NUMBER=3\npip install {folder}"
    clone = "git clone https://github.com/pytorch/pytorch"
    found_here = found(job(clone, script, on=HOPPER), {"setup.py": "setup(name='halo')\n"})
    assert [one.severity for one in found_here] == [severity]
