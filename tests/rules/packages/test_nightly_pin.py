import pytest

from harness import findings
from package_jobs import WHL, gpu_job, severities

ENDED = f"{WHL}/nightly/cu124"
DATED = "torch==2.12.0.dev20260301"


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (f"pip install {DATED} -i {WHL}/nightly/cu130", ["warning"]),
        (f"pip install {DATED} -i {WHL}/nightly/cu128", ["warning"]),
        (f"pip install {WHL}/nightly/cpu/torch-2.12.0.dev20260301-cp312-none-any.whl", ["note"]),
        (f"UV_INDEX={WHL}/nightly/cu124 uv pip install --pre torch", ["warning"]),
        ("pip install -r nightly.txt", ["warning"]),
        (f"pip install {DATED} -i https://wheels.example/nightly", []),
        (f"pip install 'torch>=2.12.0.dev20260301' -i {WHL}/nightly/cu130", []),
        (f"pip install --pre torch -i {WHL}/nightly/cu150", []),
        (f"pip install torch -i {WHL}/cu124", []),
        (f"pip install --pre torch -i {WHL}/nightly/cu126", ["warning"]),
        (f"pip install torch\npip install torch -i {WHL}/nightly/cu124", []),
        (f"pip install --pre torch -i {WHL}/nightly/cu124 || pip install torch", ["note"]),
        (f"pip install {DATED} -i {WHL}/nightly/cu130 || pip install torch", ["note"]),
        (f"pip install {DATED} -i {WHL}/nightly/cu130 -f https://wheels.example/kept", ["note"]),
        (f"pip install torch==2.6.0.dev20241112 -i {WHL}/nightly/cu121", ["note"]),
        (f'retry() {{ "$@" || "$@"; }}\nretry pip install --pre torch -i {ENDED}', ["warning"]),
        (f"pip install --pre 'torch<2.8' -i {WHL}/nightly/cu124", []),
        (f"pip install torch==2.5.1 --extra-index-url {WHL}/nightly/cu124", []),
        (f"pip install torch --extra-index-url {WHL}/nightly/cu124", []),
        (f"pip install --pre torch -i {WHL}/nightly/cu130 --extra-index-url {ENDED}", []),
        (f"uv pip install --pre torch -i {ENDED} --extra-index-url {WHL}/cu128", []),
        (f"pip install --pre pytorch-triton --extra-index-url {ENDED}", []),
        (f"pip install torch\npip install --pre torchmetrics --extra-index-url {ENDED}", []),
        (f"pip install --pre torch -i {ENDED}\npip install torch==2.9.1\npytest", ["note"]),
        (f"pip install --pre torch -i {ENDED}\npytest\npip install torch==2.9.1", ["warning"]),
        (f"if ./probe; then pip install --pre torch -i {WHL}/nightly/cu124; fi", []),
    ],
)
def test_install(script, expected):
    listed = {"nightly.txt": f"--extra-index-url {WHL}/nightly/cu130\n{DATED}\n"}
    assert severities("nightly-pin", gpu_job(script), listed) == expected


def test_a_file_gets_one_finding_that_lists_each_place():
    channels = ("rocm7.14", "rocm6.3", "rocm6.4")
    steps = gpu_job(
        *(f"pip install -I --pre torch -i {WHL}/nightly/{one}\npytest" for one in channels)
    )
    (found,) = findings(steps, rule="nightly-pin")
    assert found.message == "PyTorch's nightly rocm6.3 and rocm6.4 channels have ended"
    assert found.span.text == "rocm6.3"
    assert "rocm6.4" in [one.span.text for one in found.related]


@pytest.mark.parametrize(("python", "is_said"), [("3.10", True), ("3.12", False), ("3.x", False)])
def test_advice_names_the_python_that_new_nightlies_need(python, is_said):
    steps = gpu_job(f"pip install --pre torch -i {WHL}/nightly/cu128", python=python)
    (found,) = findings(steps, rule="nightly-pin")
    assert ("Python 3.11" in found.suggestion) is is_said


@pytest.mark.parametrize(
    ("python", "index", "expected"),
    [
        ("3.10", "nightly/cu130", ["PyTorch's nightlies are no longer built for Python 3.10"]),
        ("3.11", "nightly/cu130", []),
        ("3.10", "cu130", []),
        ("3.10", "nightly/cu128", ["PyTorch's nightly cu128 channel has ended"]),
    ],
)
def test_python_that_nightlies_have_dropped(python, index, expected):
    steps = gpu_job(f"pip install --pre torch -i {WHL}/{index}", python=python)
    assert [one.message for one in findings(steps, rule="nightly-pin")] == expected


@pytest.mark.parametrize(
    ("option", "instead"), [("-i", "none"), ("--extra-index-url", "another index's release")]
)
def test_what_comes_in_place_of_an_ended_channel(option, instead):
    steps = gpu_job(f"pip install --pre torch {option} {WHL}/nightly/cu124")
    (found,) = findings(steps, rule="nightly-pin")
    assert f"a frozen torch or {instead}," in found.consequence


def test_dropped_python_is_a_note():
    steps = gpu_job(f"pip install --pre torch -i {WHL}/nightly/cu130", python="3.10")
    assert severities("nightly-pin", steps) == ["note"]


def test_another_package_of_an_ended_channel_is_named():
    steps = gpu_job(f"pip install --pre --no-deps torchao -i {WHL}/nightly/rocm6.4")
    (found,) = findings(steps, rule="nightly-pin")
    assert "a frozen torchao" in found.consequence
    assert found.suggestion.startswith("move torchao, torch and any toolkit")


@pytest.mark.parametrize(("card", "advice"), [("v100", "use a release"), ("h100", "move torch")])
def test_advice_fits_the_gpu(card, advice):
    script = f"pip install --pre torch -i {WHL}/nightly/cu126"
    (found,) = findings(gpu_job(script, on=f"[self-hosted, {card}]"), rule="nightly-pin")
    assert found.suggestion.startswith(advice)


def test_advice_offers_the_releases_for_the_same_toolkit():
    (found,) = findings(gpu_job(f"pip install --pre torch -i {ENDED}"), rule="nightly-pin")
    assert found.suggestion.endswith(f"or take torch 2.6.0 from {WHL}/cu124")


@pytest.mark.parametrize(
    ("before", "expected"), [("bash /opt/setup.sh", "note"), ("pip install torch", "warning")]
)
def test_a_companion_may_be_meant_for_a_torch_that_is_not_in_sight(before, expected):
    steps = gpu_job(before, f"pip install --pre --no-deps torchao -i {WHL}/nightly/cu124")
    assert [one.severity for one in findings(steps, rule="nightly-pin")] == [expected]


@pytest.mark.parametrize(
    ("lock", "expected"), [({}, "warning"), ({"uv.lock": "version = 1\n"}, "note")]
)
def test_a_lock_file_holds_the_wheels_address(lock, expected):
    project = f"""
        === pyproject.toml
        [project]
        name = "scan"
        dependencies = ["{DATED}"]
        [tool.uv.sources]
        torch = {{ index = "nightly" }}
        [[tool.uv.index]]
        name = "nightly"
        url = "{WHL}/nightly/cu130"
    """
    found = findings(gpu_job("uv sync"), project, lock, rule="nightly-pin")
    assert [one.severity for one in found] == [expected]
