"""The known values are those of tox 4.71.1."""

import pytest

from cilint.model.events.base import Gap
from cilint.model.events.builds import Build
from cilint.model.events.runs import Run
from harness import events, findings, job

GPU = "[self-hosted, h100]"
FACTORS = """
[tox]
envlist = {cpu, gpu}-a{1-2}, py38-gpu
[base]
options = -x
[testenv]
commands =
    gpu-!a2: pytest gpu {[base]options} {posargs:all} # note
    cpu,other: pytest {envname}
[testenv:own{1,2}]
commands = pytest "{env:A:{env:B:b:c}}" {toxinidir}{/}t
"""


def runs(command, ini, *files):
    return events(Run, job(command), {"tox.ini": ini}, *files)


def lines(command, ini, *files):
    *inner, outer = runs(command, ini, *files)
    assert outer.program == "tox"
    return ["|".join(map(str, run.words)) for run in inner]


@pytest.mark.parametrize(
    ("command", "ran"),
    [
        ("tox -e gpu", ["pytest|gpu|-x|all"]),
        ("python -m tox run -e gpu -- -k 'a b'", ["pytest|gpu|-x|-k|a b"]),
        ("TOXENV=cpu,other tox", ["pytest|cpu", "pytest|other"]),
        ("tox -e own2", ["pytest|b:c|/github/workspace/t"]),
        ("A='x y' tox -e own1", ["pytest|x y|/github/workspace/t"]),
        ("tox -e gpu --notest", []),
        ("tox -e gpu -x a=b", []),
        ("tox -e ${{ vars.ENV }}", []),
        ("tox list", []),
    ],
)
def test_commands(command, ran):
    assert lines(command, FACTORS) == ran


def test_the_list_leaves_out_other_pythons():
    assert lines("tox", FACTORS) == ["pytest|cpu-a1", "pytest|cpu-a2", "pytest|gpu|-x|all"]


def test_a_continued_line():
    assert lines("tox", "[testenv]\ncommands = pytest \\\n  gpu: -x \\\n  a") == ["pytest|a"]


@pytest.mark.parametrize(
    "ini",
    [
        "    [testenv]\n    commands =\n      pytest a\n    deps = b",
        "[testenv]\n  deps = b\n  commands = pytest a",
    ],
)
def test_indented_keys(ini):
    assert lines("tox", ini) == ["pytest|a"]


def test_a_space_in_its_folder_splits_no_word():
    ini = "[testenv]\nsetenv = A={toxinidir}\ncommands = pytest {toxinidir}/t"
    inner, _ = runs("tox -c 'a b'", "", {"a b/tox.ini": ini})
    assert [word.text for word in inner.words] == ["pytest", "/github/workspace/a b/t"]
    assert inner.scene.setting("A").text == "/github/workspace/a b"


def test_the_install_of_deps_stands_at_all_of_them():
    ini = {"tox.ini": "[testenv]\ndeps =\n pytest\n flash-attn"}
    [build] = events(Build, job("tox"), ini)
    assert build.span.text == "pytest\n flash-attn"


def test_settings_in_pyproject():
    toml = {"pyproject.toml": '[tool.tox]\nlegacy_tox_ini = """\n[testenv]\ncommands = pytest\n"""'}
    assert [run.program for run in events(Run, job("tox"), toml)] == ["pytest", "tox"]


@pytest.mark.parametrize(
    "ini",
    [
        "no ini",
        "[testenv]\ncommands = pytest {[testenv]commands}",
        "[testenv]\nplatform = darwin\ncommands = pytest",
        "[testenv]\ncommands = pytest\n[tox]\nenvlist = " + "{a,b}" * 40,
    ],
)
def test_what_cannot_be_read_leaves_one_test(ini):
    assert lines("tox", ini) == []


def test_variables():
    ini = "[testenv]\npassenv = p*\nsetenv =\n D = {env:E}\n E = {env:N}\\;9\n M = 8;9\n"
    inner, outer = runs("P=p N=n tox", ini + "changedir = sub\ncommands = python t.py")
    scene = inner.scene
    assert [scene.setting(name).text for name in "PDE"] == ["p", "n;9", "n;9"]
    for name in "NM":
        assert not (scene.settings(name) or scene.lost(name) or scene.lacks(name, own_switch=True))
    assert inner.target == "/github/workspace/sub/t.py"
    assert outer.scene.setting("N") and not outer.scene.setting("D")


@pytest.mark.parametrize(
    ("keys", "torch"),
    [
        ("", None),
        ("sitepackages = true", (2, 5, 1)),
        ("deps = torch==2.6.0", (2, 6, 0)),
        ("deps = -r r.txt", (2, 7, 0)),
        ("deps = torch==2.6.0\nconda_deps = a", None),
    ],
)
def test_the_environment_is_fresh(keys, torch):
    ini = f"[testenv]\n{keys}\ncommands = pytest"
    inner, _ = runs("pip install torch==2.5.1; tox", ini, {"r.txt": "torch==2.7.0\n"})
    package = inner.scene.package("torch")
    assert (package and package.version) == torch


@pytest.mark.parametrize(
    ("keys", "seen"),
    [("", [True]), ("package = wheel", [False]), ("skip_install = true", [])],
)
def test_only_an_sdist_is_built_with_the_variables(keys, seen):
    files = {"tox.ini": f"[testenv]\nsetenv = A=1\n{keys}", "setup.py": "setup(name='a')"}
    assert [bool(one.scene.setting("A")) for one in events(Build, job("tox"), files)] == seen


@pytest.mark.parametrize(
    ("command", "inner", "paths"),
    [
        ("tox | tee log", "pytest", [".github/workflows/ci.yml"]),
        ("tox", "pytest", []),
        ("tox", "- pytest", []),
        ("tox", "bash -c 'pytest | tee log'", ["tox.ini"]),
        ("tox", "bash -o pipefail -c 'pytest | tee log'\n  python report.py", []),
    ],
)
def test_a_masked_failure_is_told_once(command, inner, paths):
    ini = {"tox.ini": f"[testenv]\ndeps = pytest\ncommands = {inner}", "setup.py": "setup()"}
    found = findings(job(command, on=GPU), ini, rule="gpu-failure-masked")
    assert [one.path for one in found] == paths


def test_the_limit_of_environments():
    [gap] = events(Gap, job("tox"), {"tox.ini": "[tox]\nenvlist = a{1-20}"})
    assert gap.limit
