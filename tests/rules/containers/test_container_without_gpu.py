import pytest

from harness import findings, job

CUDA = "pytorch/pytorch:2.7.1-cuda12.6-cudnn9-runtime"
ROCM = "rocm/pytorch:latest"
XPU = "intel/intel-extension-for-pytorch:2.8.10-xpu"
RANKS = "torchrun --nproc-per-node 2 t.py"


def found(*parts):
    return findings(*parts, rule="container-without-gpu")


def run(label, command):
    return found(job(f"docker run {command}", on=f"[self-hosted, {label}]"))


@pytest.mark.parametrize(
    ("label", "command", "needed"),
    [
        ("gpu", f"{CUDA} pytest", "--gpus all"),
        ("h100", f"--privileged {CUDA} pytest", "--gpus all"),
        ("h100", f"{CUDA} python benchmarks/gemm.py", "--gpus all"),
        ("linux", f"{CUDA} python main.py --device cuda", "--gpus all"),
        ("linux", f"{CUDA} nvidia-smi", "--gpus all"),
        ("linux", f"{CUDA} pytest -m gpu", "--gpus all"),
        ("h100", f"--device /dev/kfd --device /dev/dri {CUDA} pytest", "--gpus all"),
        ("mi300", f"--gpus all {ROCM} pytest", "--device /dev/kfd --device /dev/dri"),
        ("mi300", f"--device=/dev/kfd {ROCM} bash -c 'cd /w && pytest'", "--device /dev/dri"),
        ("xpu", f"{XPU} pytest", "--device /dev/dri"),
        ("xpu", f"--device /dev/dri {XPU} {RANKS}", "-v /dev/dri/by-path:/dev/dri/by-path"),
    ],
)
def test_names_what_is_missing(label, command, needed):
    [finding] = run(label, command)
    assert finding.suggestion == f"add {needed} to the command"
    assert [edit.text for edit in finding.fix.edits] == [f" {needed}"]


@pytest.mark.parametrize(
    ("label", "command"),
    [
        ("h100", f"--gpus all {CUDA} pytest"),
        ("h100", f"--runtime=nvidia {CUDA} pytest"),
        ("h100", f"--device nvidia.com/gpu=all {CUDA} pytest"),
        ("h100", f"-e NVIDIA_VISIBLE_DEVICES {CUDA} pytest"),
        ("h100", f"$GPU_FLAG {CUDA} pytest"),
        ("h100", f"{CUDA} nvcc -c a.cu"),
        ("h100", f"{CUDA} pytest -m 'not gpu'"),
        ("h100", f"{CUDA} python tools/version.py"),
        ("h100", f"{CUDA} bash -c 'nvidia-smi || true'"),
        ("h100", f"{CUDA} bash -c 'if nvidia-smi; then pytest; fi'"),
        ("h100", "python:3.12 pytest tests/client"),
        ("h100", f"{CUDA} python ops/artifacts.py upload --prefix build-gpu"),
        ("h100", f"{CUDA} python ci/build_cuda.py"),
        ("linux", f"{CUDA} pytest --ignore tests/gpu"),
        ("runner=linux-amd64-cpu, tag=build-gpu", f"{CUDA} pytest"),
        ("h100, k8s", f"{CUDA} pytest"),
        ("linux", f"{CUDA} pytest"),
        ("mi300", f"--privileged {ROCM} pytest"),
        ("mi300", f"--device /dev/kfd --device /dev/dri/renderD128 {ROCM} pytest"),
        ("mi300", f'--device /dev/kfd --device "$NODE" {ROCM} pytest'),
        ("xpu", f"--device /dev/dri {XPU} pytest"),
        ("xpu", f"--device /dev/dri -v /dev/dri:/dev/dri {XPU} {RANKS}"),
    ],
)
def test_leaves_alone(label, command):
    assert run(label, command) == []


def test_hosted_runner_has_no_gpu_to_give():
    assert found(job("pytest -m gpu", keys=f"container: {CUDA}")) == []


def test_exec_in_a_later_step_is_reported_at_the_start():
    start = f"podman run -d --name ci {ROCM} sleep infinity"
    [finding] = found(job(start, "podman exec ci pytest", on="mi300"))
    assert finding.span.text == start


def test_a_test_in_each_arm_is_sure_to_run():
    script = 'if [ -n "$(probe)" ]; then pytest a; else pytest b; fi'
    assert len(found(job(script, on="h100", keys=f"container: {CUDA}"))) == 1


@pytest.mark.parametrize("keys", [f"container: {CUDA}", f"container:\n  image: {CUDA}"])
def test_fix_gives_a_job_container_its_first_option(keys):
    files = job("pytest", on="h100", keys=keys)
    [finding] = found(files)
    [(path, text)] = files.items()
    for edit in reversed(finding.fix.edits):
        text = text[: edit.span.start] + edit.text + text[edit.span.end :]
    assert f"    container:\n      image: {CUDA}\n      options: --gpus all\n    steps:" in text
    assert found({path: text}) == []


def test_helper_in_the_folder_of_the_tests():
    assert run("h100", f"{CUDA} python tests/fetch_inputs.py") == []
    assert run("h100", f"{CUDA} ctest -N") == []


@pytest.mark.parametrize(
    "options",
    [
        "--exclude sys-cuda",
        "-m 'not multi_gpu'",
        "-k 'not (slow or rocm)'",
        "--disable-nccl",
        "--gpu=false",
        "--output-dir out/cuda",
    ],
)
def test_a_word_that_is_ruled_out_asks_for_no_gpu(options):
    assert run("linux", f"{CUDA} pytest {options}") == []
    assert len(run("linux", f"{CUDA} pytest {options} tests/gpu")) == 1


def test_job_that_is_called_cpu():
    [(path, text)] = job("pytest tests/cuda_stubs", on="big", keys=f"container: {CUDA}").items()
    assert len(found({path: text})) == 1
    assert found({path: text.replace("  job:", "  test-cpu:")}) == []


@pytest.mark.parametrize(
    ("first", "count"),
    [("pip install numpy", 0), ("nvcc -c a.cu", 1), ("pip install cupy-cuda12x", 1)],
)
def test_a_toolkit_image_needs_gpu_code_too(first, count):
    keys = "container: nvidia/cuda:12.8.1-devel-ubuntu24.04"
    assert len(found(job(first, "pytest", on="h100", keys=keys))) == count


def test_container_of_another_repositorys_workflow():
    text = """
        === .github/workflows/ci.yml
        on: push
        jobs:
          job:
            uses: pytorch/test-infra/.github/workflows/linux_job_v2.yml@main
            with: {runner: linux.aws.h100, docker-image: team/ci, script: pytest -m gpu}
    """
    assert found(text) == []


def test_step_that_is_called_cpu():
    assert found(job(f"- name: CPU tests\n  run: docker run {CUDA} pytest", on="h100")) == []


@pytest.mark.parametrize("script", ["tools/cuda/lint.py", "check_gpu_headers.py", "gpu.py --help"])
def test_script_that_only_reads_gpu_code(script):
    assert run("linux", f"{CUDA} python {script}") == []


@pytest.mark.parametrize(
    ("runner", "options", "severity"),
    [
        ("{group: pool-h100}", "--init", "note"),
        ("linux-h100", "--init", "note"),
        ("linux-mi300", "--device /dev/dri", "warning"),
        ("[self-hosted, h100]", "--init", "warning"),
    ],
)
def test_a_pool_may_hand_its_gpus_to_job_containers(runner, options, severity):
    keys = f"container: {{image: team/ci, options: {options}}}"
    assert [one.severity for one in found(job("pytest", on=runner, keys=keys))] == [severity]


@pytest.mark.parametrize(
    ("image", "first", "severity"),
    [
        ("team/ci", "nvidia-smi", "note"),
        (CUDA, "export CUDA_VISIBLE_DEVICES=$(nvidia-smi -L | ./idlest)", "note"),
        ("team/ci", "nvidia-smi || true", "warning"),
        ("team/ci", "export CUDA_VISIBLE_DEVICES=0", "warning"),
        (CUDA, "nvidia-smi", "warning"),
    ],
)
def test_job_that_counts_on_its_runner_for_the_devices(image, first, severity):
    workflow = job(f"{first}; pytest", on="[self-hosted, h100]", keys=f"container: {image}")
    assert [one.severity for one in found(workflow)] == [severity]


def test_host_whose_default_runtime_may_serve_the_projects_own_image():
    [finding] = run("h100", "acme/ci bash -ec 'nvidia-smi; pytest'")
    assert finding.severity == "note"
