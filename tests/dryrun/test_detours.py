"""Settings, programs and files that arrive, or go, by a roundabout way."""

import pytest

import cilint
from cilint.model.events.builds import Build
from cilint.model.events.runs import Run
from harness import events, findings, job, repository

SETS = {"ci/env.sh": "export A=1\n"}


def last_test(*parts):
    return [run for run in events(Run, *parts) if run.program == "pytest"][-1]


def values(*parts):
    return [str(setting.value) for setting in last_test(*parts).scene.settings("A")]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("BASH_ENV=ci/env.sh bash -c pytest", ["1"]),
        ("BASH_ENV=ci/env.sh sh -c pytest", []),
        ("cp ci/env.sh /etc/profile.d/a.sh; bash -lc pytest", ["1"]),
        ("cp ci/env.sh /etc/profile.d/a.sh; bash -c pytest", []),
        ("cp ci/env.sh /etc/profile.d/a.csh; bash -lc pytest", []),
        ("echo 'export A=2' >> ~/.profile; bash --login -c pytest", ["2"]),
        ("cp ci/env.sh ~/.bash_profile; echo 'export A=2' > ~/.profile; bash -lc pytest", ["1"]),
        ("echo 'false; export A=3' > ~/.profile; bash -elc pytest", ["3"]),
        ("cmake -E env A=4 pytest", ["4"]),
        ("echo tests | A=5 xargs -n1 pytest", ["5"]),
    ],
)
def test_where_a_variable_comes_from(script, expected):
    assert values(job(script), SETS) == expected


@pytest.mark.parametrize(
    "shell",
    ["bash ci/wrap.sh {0}", 'bash -ec "source ci/env.sh; source {0}"', "env A=1 bash -e {0}"],
)
def test_a_step_runs_behind_its_shells_wrapper(shell):
    wrapper = {"ci/wrap.sh": 'source ci/env.sh\nexec bash "$1"\n'}
    assert values(job(f"- shell: {shell}\n  run: pytest"), SETS, wrapper) == ["1"]


def test_e_is_offered_to_the_shell_and_not_to_its_wrapper():
    step = "- shell: env A=1 bash {0}\n  run: |\n    pytest tests\n    echo done"
    [finding] = findings(job(step, on="[self-hosted, h100]"), rule="gpu-failure-masked")
    [(span, text)] = finding.fix.edits
    assert (span.file.text[: span.start][-8:], text) == ("A=1 bash", " -e")


def test_a_script_on_path_stands_in_for_a_known_program_once():
    shim = {"bin/pytest": '#!/bin/sh\nA=1 exec pytest "$@"\n'}
    assert values(job("PATH=$PWD/bin:$PATH\npytest"), shim) == ["1"]
    assert values(job("pytest"), shim) == []


@pytest.mark.parametrize(("option", "expected"), [("shopt -s expand_aliases", ["-x"]), (":", [])])
def test_bash_expands_an_alias_only_if_told(option, expected):
    test = last_test(job(f"{option}\nalias pytest='pytest -x'\npytest"))
    assert [word.text for word in test.words[1:]] == expected


@pytest.mark.parametrize(
    ("command", "is_kept"),
    [
        ("rm -rf build/*", False),
        ("rm -f build/CMake*", False),
        ("find . -name CMakeCache.txt -exec rm {} +", False),
        ("rm -f build/*.o", True),
        ("rm -f *.txt", True),
        ("rm -rf $(where)/*", True),
        ("find build -name '*.o' -delete", True),
        ("find other -delete", True),
        ("git -C other clean -xfd", True),
    ],
)
def test_what_removes_a_cmake_cache(command, is_kept):
    last = events(Build, job(f"cmake -B build\n{command}\ncmake -B build"))[-1]
    assert (last.first_configure is not None) == is_kept


@pytest.mark.parametrize(
    ("removal", "left"),
    [
        ("pip uninstall -y $(pip list | grep cupy)", ["torch"]),
        ("pip freeze | xargs pip uninstall -y", []),
        ("pip uninstall -y mine-$(version)", ["torch", "cupy"]),
        ("rm -rf /usr/lib/python3/dist-packages/cupy*", ["torch"]),
    ],
)
def test_packages_that_may_be_removed_are_no_longer_known(removal, left):
    scene = last_test(job(f"pip install torch==2.7.1 cupy==13.4.0\n{removal}\npytest")).scene
    assert [name for name in ("torch", "cupy") if scene.package(name)] == left


def test_an_entry_point_hides_only_the_variables_that_it_changes():
    image = """
        === Dockerfile
        FROM rocm/pytorch:rocm6.4.1_ubuntu22.04_py3.10_pytorch_release_2.6.0
        ENV HSA_OVERRIDE_GFX_VERSION=gfx1030
        COPY entry.sh /
        ENTRYPOINT ["/entry.sh"]
        === entry.sh
        unset OTHER; echo $HSA_OVERRIDE_GFX_VERSION
    """
    assert len(findings(image, rule="flag-value")) == 1


def test_a_large_input_is_no_limit_but_a_large_script_is():
    def limits(command):
        with repository(job(command), {"big": "1 2 3\n" * 200_000}) as root:
            return [limit.span.path for limit in cilint.check([root]).summary.limits]

    assert limits("./solve < big; n=$(wc -l big)") == []
    assert limits("bash big") == ["big"]


def alternative(version, priority):
    return (
        f"update-alternatives --install /usr/bin/gcc gcc /usr/bin/gcc-{version} {priority} "
        f"--slave /usr/bin/g++ g++ /usr/bin/g++-{version}"
    )


@pytest.mark.parametrize(
    ("commands", "majors"),
    [
        ([alternative(11, 10), alternative(12, 20)], [12, 12]),
        ([alternative(11, 20), alternative(12, 10)], [11, 11]),
        ([alternative(11, 20), alternative(12, "$(rank)")], [None, None]),
        ([alternative(11, 20), "update-alternatives --config gcc"], [None, None]),
        (["update-alternatives --set gcc /usr/bin/gcc-12", alternative(11, 99)], [12, None]),
    ],
)
def test_the_alternative_in_force(commands, majors):
    steps = ("apt-get install -y g++-11 g++-12", *commands, "pytest")
    scene = last_test(job(*steps, keys="container: ubuntu:22.04")).scene
    found = [getattr(scene.program(name), "installed", None) for name in ("gcc", "g++")]
    assert [version and version[0] for version in found] == majors


def in_cuda_12_4(*steps):
    return job(*steps, keys="container: nvidia/cuda:12.4.1-devel-ubuntu22.04")


@pytest.mark.parametrize(
    ("script", "count"),
    [
        ("if nvcc -arch=sm_120 -c a.cu; then echo new; fi", 0),
        ("if ! nvcc -arch=sm_120 -c a.cu; then exit 1; fi", 1),
        ("make", 1),
        ("make -n", 0),
        ("echo 'SM = 80' > local.mk; make", 0),
        ("echo 'SM = 80' > other.mk; make", 1),
        ("echo 'SM = 80' > local.mk; make SM=120", 1),
        ('[ "$GITHUB_EVENT_NAME" = push ] || make', 1),
        ('[ "$GITHUB_EVENT_NAME" = push ] || [ "$GITHUB_EVENT_NAME" = release ] || make', 0),
    ],
)
def test_whether_a_refused_target_is_really_built(script, count):
    makefile = {"Makefile": "SM = 120\n-include local.mk\nall:\n\tnvcc -arch=sm_$(SM) -c a.cu\n"}
    assert len(findings(in_cuda_12_4(script), makefile, rule="arch-unsupported")) == count


@pytest.mark.parametrize(
    ("word", "expected"),
    [("\"-DA='70;75'\"", "70;75"), ("\"-DA:STRING='x' \"", "x"), ("'-DA=\"70\"'", '"70"')],
)
def test_cmake_drops_single_quotes_round_a_value(word, expected):
    [build] = events(Build, job(f"cmake -B build {word}"))
    assert build.defines["A"].text == expected


@pytest.mark.parametrize(("prefix", "is_known"), [("CMAKE_ARGS=-DGGML_CUDA=ON", True), ("", False)])
def test_a_projects_documented_variable_closes_the_others_after_a_gap(prefix, is_known):
    [build] = events(Build, job(f"source /opt/env.sh\n{prefix} pip install llama-cpp-python"))
    assert build.defines_known == is_known


@pytest.mark.parametrize(
    ("wrapper", "count"),
    [
        ('if probe; then PIP() { uv pip "$@"; }; else PIP() { pip "$@"; }; fi', 1),
        ('PIP() { if probe; then uv pip "$@"; else pip "$@"; fi; }', 1),
        ('PIP() { uv pip "$@"; pip "$@"; }', 2),
    ],
)
def test_one_call_of_a_wrapper_is_one_fault(wrapper, count):
    script = f"{wrapper}\ngit clone https://github.com/triton-lang/triton\nPIP install ./triton\n"
    assert len(findings({"a.sh": script}, rule="slow-linker")) == count
