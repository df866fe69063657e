import pytest

from harness import findings, job
from package_jobs import AMD, EXTENSION, NVIDIA, WHL, gpu_job, image, severities

DEFAULT_INDEX = "https://pypi.org/simple"  # it is known only by its real host
RULE = "torch-wrong-backend"
ROCM = f"pip install torch==2.8.0 -i {WHL}/rocm6.4"


@pytest.mark.parametrize(
    ("on", "script", "expected"),
    [
        (AMD, "pip install torch", ["error"]),
        (AMD, "pip install torchvision", ["error"]),
        (AMD, f"pip install torch -i {WHL}/cu126", ["error"]),
        (AMD, f"pip install torch --extra-index-url {WHL}/rocm6.4", ["error"]),
        (AMD, f"pip install torch --extra-index-url {WHL}/nightly/rocm7.2", ["error"]),
        (AMD, f"pip install peft\npip install torch -i {WHL}/rocm6.4", ["error"]),
        (AMD, f"{ROCM}\npip install --force-reinstall peft", ["error"]),
        ("[self-hosted, xpu]", "uv pip install --system torch", ["error"]),
        (NVIDIA, f"pip install torch --extra-index-url {WHL}/cu111", ["warning"]),
        (AMD, ROCM, []),
        (AMD, f"{ROCM}\npip install 'torch>=2' peft", []),
        (AMD, f"pip install torch\npip uninstall -y torch\n{ROCM}", []),
        (AMD, "pip install torch\n./not-there.sh", []),
        (AMD, f"pip install torch==2.8.0 --extra-index-url {WHL}/rocm6.4", []),
        (AMD, f"uv pip install --system torch --extra-index-url {WHL}/rocm6.4", []),
        (AMD, "pip install torch --extra-index-url https://wheels.example", []),
        (NVIDIA, f"pip install torch==2.7.1+cu126 --extra-index-url {WHL}/cu126", []),
        (NVIDIA, f"pip install 'jax[cuda12]'\npip install torch -i {WHL}/cpu", []),
        (NVIDIA, "pip install torch", []),
        (NVIDIA, f"pip install torch xformers --extra-index-url {WHL}/cu118", ["warning"]),
        (NVIDIA, f"pip install torch xformers==0.0.27 --extra-index-url {WHL}/cu118", []),
        (NVIDIA, f"pip install torch torchtext --extra-index-url {WHL}/cu118", []),
    ],
)
def test_install_before_tests(on, script, expected):
    assert severities(RULE, gpu_job(script, "pytest", on=on)) == expected


def test_cpu_choice_without_gpu_work_is_left_alone():
    assert severities(RULE, gpu_job(f"pip install torch -i {WHL}/cpu", "sphinx-build . out")) == []


@pytest.mark.parametrize(
    "install",
    [
        f"pip install torch -i {WHL}/cpu",
        f"pip install torch --extra-index-url {WHL}/cpu",
        f"pip install torch==2.8.0+cpu --extra-index-url {WHL}/cpu",
        "uv pip install --system torch --torch-backend=cpu",
        f"export PIP_EXTRA_INDEX_URL={WHL}/cu118\npip install torch -i {WHL}/cpu",
        f"export PIP_INDEX_URL={WHL}/cu118\npip install torch --extra-index-url {WHL}/cpu",
    ],
)
@pytest.mark.parametrize(
    ("work", "is_reported"),
    [
        ("pytest", False),
        ("pytest -m gpu tests/cuda", True),
        ("torchrun --nproc-per-node 2 check.py", False),
        ("mpirun -n 2 python check.py --device cuda", True),
        ("torchrun --nproc-per-node 2 check.py --backend nccl", True),
        ("accelerate launch --multi_gpu check.py", True),
    ],
)
def test_cpu_choice_stands_unless_torch_is_sent_to_the_gpu(install, work, is_reported):
    steps = gpu_job(install, "pip install cuda-toolkit", work)
    assert len(findings(steps, rule=RULE)) == is_reported


@pytest.mark.parametrize("on", [AMD, "[self-hosted, windows, a100]"])
@pytest.mark.parametrize("other", ["pip install jax", "cmake -B out -DGGML_HIP=ON -DGGML_CUDA=ON"])
def test_default_torch_beside_other_gpu_code(on, other):
    files = {"CMakeLists.txt": "project(demo LANGUAGES CXX HIP CUDA)\n"}
    steps = gpu_job("pip install torch==2.8.0", other, "pytest", on=on)
    assert severities(RULE, steps, files) == []


def test_cpu_default_beside_a_wheel_that_may_use_the_gpu():
    scripts = ("pip install torch==2.8.0", "pip install dist/sim.whl", "pytest")
    assert severities(RULE, gpu_job(*scripts, on="[self-hosted, windows, a100]")) == []


@pytest.mark.parametrize(
    ("on", "expected"), [("macos-15", []), ("[self-hosted, windows]", ["warning"])]
)
def test_gpu_index_that_a_matrix_shares_with_macos(on, expected):
    install = f"pip install torch==2.8.0 --extra-index-url {WHL}/cu118"
    steps = gpu_job(install, "python setup.py bdist_wheel", on=on)
    assert severities(RULE, steps, EXTENSION) == expected


def test_advice_where_the_toolkit_is_not_known():
    (found,) = findings(gpu_job("pip install torch", "pytest", on=AMD), rule=RULE)
    assert found.suggestion.endswith("or that of the machine's ROCm")


def test_default_index_on_windows():
    steps = gpu_job("pip install torch==2.8.0", "pytest", on="[self-hosted, windows, a100]")
    (found,) = findings(steps, rule=RULE)
    assert found.message == "this CUDA job gets PyPI's CPU build of torch"


def test_unknown_machine_may_have_the_right_torch():
    assert severities(RULE, job("pip install torch", "pytest", on=AMD)) == []


def test_upgrade_replaces_the_torch_of_an_image():
    base = "rocm/pytorch:rocm6.4.1_ubuntu24.04_py3.12_pytorch_release_2.7.1"
    assert severities(RULE, image(base, "pip install -U torch")) == ["warning"]
    assert severities(RULE, image(base, "pip install -U torchvision")) == ["warning"]
    assert severities(RULE, image(base, "pip install torch torchvision")) == []


@pytest.mark.parametrize(
    ("command", "expected"),
    [("uv run", ["error"]), ("uv run --no-sync", []), ("UV_NO_SYNC=1 uv run", [])],
)
def test_uv_run_undoes_a_manual_install(command, expected):
    project = {"pyproject.toml": '[project]\nname = "demo"\ndependencies = ["torch"]\n'}
    steps = gpu_job(f"uv venv\nuv {ROCM}", f"{command} pytest", on=AMD)
    assert severities(RULE, steps, project) == expected


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("pip install .", ["error"]),
        ("sed -i '/torch/d' pyproject.toml\npip install .", []),
        ("pip install -r requirements.txt", ["error"]),
        ("perl -pi -e 's/^torch.*//' requirements.txt\npip install -r requirements.txt", []),
        ("git apply pins.patch\npip install -r requirements.txt", []),
        ("patch -p1 < pins.patch\npip install -r requirements.txt", []),
        ("patch -p1 -i /elsewhere.patch\npip install .", []),
        ("git apply code.patch\npip install -r requirements.txt", ["error"]),
        ("patch -p1 < code.patch\npip install -r requirements.txt", ["error"]),
        ("git -C /other apply /x.patch\npip install -r requirements.txt", ["error"]),
        ("python keep.py\npip install -r requirements.txt", []),
    ],
)
def test_requirements_that_the_job_rewrites(script, expected):
    files = {
        "pyproject.toml": '[project]\nname = "demo"\ndependencies = ["torch==2.7.1"]\n',
        "requirements.txt": "torch==2.7.1\n",
        "pins.patch": "--- a/requirements.txt\n+++ b/requirements.txt\n",
        "code.patch": "--- a/CMakeLists.txt\n+++ b/CMakeLists.txt\n",
        "keep.py": 'open("requirements.txt", "w").write("")\n',
    }
    assert severities(RULE, gpu_job(ROCM, script, "pytest", on=AMD), files) == expected


def test_own_image_is_likely_to_have_its_torch():
    command = f"pip install accelerate --extra-index-url {WHL}/cu118"
    assert severities(RULE, image("registry.example/team/base:7", command)) == []
    assert severities(RULE, image("nvidia/cuda:11.8.0-base-ubuntu22.04", command)) == ["warning"]


def test_consequence_for_a_job_that_only_builds():
    steps = gpu_job("pip install torch", "python setup.py bdist_wheel", on=AMD)
    (found,) = findings(steps, EXTENSION, rule=RULE)
    assert found.consequence.startswith("the build will see")


@pytest.mark.parametrize(
    ("system", "flavour", "expected"),
    [("20.04", "cu118", []), ("20.04", "cu117", ["warning"]), ("22.04", "cu118", ["warning"])],
)
def test_old_python_of_a_distribution_holds_torch_back(system, flavour, expected):
    command = f"pip3 install torch --extra-index-url {WHL}/{flavour}"
    assert severities(RULE, image(f"nvidia/cuda:11.8.0-base-ubuntu{system}", command)) == expected


@pytest.mark.parametrize(("overridden", "expected"), [("numpy", ["error"]), ("torch", [])])
def test_requirement_that_uv_overrides(overridden, expected):
    files = {"uv.toml": f"override-dependencies = [\"{overridden}; os_name == 'none'\"]\n"}
    steps = gpu_job(ROCM, "uv pip install --system torch==2.6.0", "pytest", on=AMD)
    assert severities(RULE, steps, files) == expected


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("export UV_TORCH_BACKEND=rocm6.4\nuv pip install --system torch\npytest", ["error"]),
        ("export UV_TORCH_BACKEND=rocm6.4\nuv run pytest", []),
        (f"export UV_INDEX={WHL}/rocm6.4\nuv run pytest", ["warning"]),
        (f"export UV_INDEX={WHL}/rocm6.4\nuv run --frozen pytest", []),
    ],
)
def test_settings_that_only_some_commands_of_uv_read(script, expected):
    files = {
        "pyproject.toml": '[project]\nname = "demo"\ndependencies = ["torch"]\n',
        "uv.lock": '[[package]]\nname = "torch"\nversion = "2.8.0"\n',
    }
    assert severities(RULE, gpu_job(script), files) == expected


@pytest.mark.parametrize(
    ("on", "expected"), [("windows-2022", []), ("[self-hosted, windows, a100]", ["error"])]
)
def test_cpu_build_does_no_harm_without_a_gpu(on, expected):
    script = f"pip install torch==2.8.0 --extra-index-url {WHL}/cu118"
    assert severities(RULE, gpu_job(script, "pytest", on=on)) == expected


def test_advice_where_the_index_lacks_the_pin():
    steps = gpu_job(f"pip install torch==2.4.1 --extra-index-url {WHL}/cu128", "pytest")
    (found,) = findings(steps, rule=RULE)
    assert found.suggestion == "pin a torch that cu128 has, or take this one from cu124"
    assert found.fix is None


def test_advice_where_a_variable_adds_pypi():
    extra = f"export PIP_EXTRA_INDEX_URL={DEFAULT_INDEX}"
    steps = gpu_job(f"{extra}\npip install torch -i {WHL}/rocm6.1", "pytest", on=AMD)
    (found,) = findings(steps, rule=RULE)
    assert found.suggestion.startswith("install torch without the extra index")
    assert "this index wins" in [one.message for one in found.related]


def test_cpu_torch_beside_native_code_that_may_use_the_gpu():
    files = {
        "setup.py": 'setup(name="sim", cmdclass={"build_ext": Own}, ext_modules=modules("gpu"))'
    }
    steps = gpu_job(f"pip install torch -i {WHL}/cpu", "pip install .", "pytest")
    assert severities(RULE, steps, files) == []


@pytest.mark.parametrize(("wanted", "expected"), [("torch", ["warning"]), ("-r tools.txt", [])])
def test_default_index_in_a_oneapi_image(wanted, expected):
    steps = image("intel/oneapi-basekit:2025.1.0-0-devel-ubuntu24.04", f"pip install {wanted}")
    assert severities(RULE, steps, {"tools.txt": "torch\n"}) == expected


@pytest.mark.parametrize(
    ("build", "expected"), [("python setup.py bdist_wheel", ["warning"]), ("pytest", [])]
)
def test_cpu_default_beside_a_toolkit_matters_only_to_an_extension(build, expected):
    toolkit = "- uses: Jimver/cuda-toolkit@v0.2.23\n  with: {cuda: 12.6.3}"
    steps = gpu_job(toolkit, "pip install torch==2.8.0", build, on="windows-2022")
    assert severities(RULE, steps, EXTENSION) == expected


@pytest.mark.parametrize(
    ("name", "command", "count"),
    [("lint", "mypy .", 0), ("lint", "pip install --no-build-isolation .", 1), ("pack", "true", 1)],
)
def test_an_index_passed_over_in_a_job_that_only_lints(name, command, count):
    install = f"pip install torch==2.9.1 --extra-index-url {WHL}/cu118"
    container = "container: nvidia/cuda:11.8.0-devel-ubuntu22.04"
    steps = job("- uses: actions/checkout@v4", install, command, keys=container)
    named = {path: text.replace("  job:", f"  {name}:") for path, text in steps.items()}
    assert len(findings(named, EXTENSION, rule=RULE)) == count


@pytest.mark.parametrize(
    ("cuda", "torch", "expected"),
    [
        ("12.1.1", "torch==2.8.0", ["note"]),
        ("13.0.1", "torch==2.11.0", ["note"]),
        ("12.1.1", "torch==2.11.0", ["warning"]),
    ],
)
def test_build_from_pypi_that_will_serve(cuda, torch, expected):
    command = f"pip install {torch} --extra-index-url {WHL}/cu121"
    steps = image(f"nvidia/cuda:{cuda}-runtime-ubuntu22.04", command)
    assert severities("torch-wrong-backend", steps) == expected


def test_other_requirements_keep_their_index():
    script = f"pip install torch pytest -i {WHL}/cu121 --extra-index-url {DEFAULT_INDEX}"
    (found,) = findings(gpu_job(script), rule="torch-wrong-backend")
    assert "PyPI's CUDA 13 build" in found.message
    assert found.suggestion.startswith("install torch in an earlier command")


@pytest.mark.parametrize(("first", "is_fixed"), [("uv venv", False), ("uv sync", True)])
def test_sync_is_switched_off_only_where_one_came_before(first, is_fixed):
    project = {"pyproject.toml": '[project]\nname = "app"\ndependencies = ["torch", "rich"]\n'}
    script = f"{first}\nuv pip install --reinstall torch -i {WHL}/rocm6.4\nuv run pytest"
    (found,) = findings(gpu_job(script, on=AMD), project, rule="torch-wrong-backend")
    assert bool(found.fix) is is_fixed
    assert ("other dependencies" in found.suggestion) is not is_fixed


@pytest.mark.parametrize(
    ("imports", "expected"),
    [
        ("import os, pandas as pd\nfrom matplotlib import pyplot", "note"),
        ("import pandas, torch", "error"),
        ("import pandas\nfrom . import model", "error"),
        ("import pandas\ndef run():\n    from ours.model import Net", "error"),
        ("import pandas, subprocess", "error"),
    ],
)
def test_a_script_that_is_named_for_the_gpu(imports, expected):
    workflow = gpu_job("pip install -r requirements.txt", "python gpu_timeline.py", on=AMD)
    files = {"requirements.txt": "torch==2.7.1\npandas\n", "gpu_timeline.py": imports}
    assert severities(RULE, workflow, files) == [expected]


@pytest.mark.parametrize(("named", "expected"), [("torch", ["error"]), ("rich", [])])
def test_one_package_that_uv_reinstalls(named, expected):
    script = f"{ROCM}\nuv pip install --system --reinstall-package {named} torch rich\npytest"
    assert severities(RULE, gpu_job(script, on=AMD)) == expected
