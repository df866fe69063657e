import json

import pytest

from gpu_projects import cuda, image
from harness import findings, job

IMAGE = "pytorch/pytorch:2.8.0-cuda12.8-cudnn9-devel"
BUILD = "pip install -v --no-build-isolation ."
TARGETS = "TORCH_CUDA_ARCH_LIST=9.0"
PROJECT = """
    === setup.py
    from setuptools import setup
    from torch.utils.cpp_extension import CUDAExtension
    setup(name="ops", ext_modules=[CUDAExtension("ops", ["ops.cu"])])
    === ci/env.sh
    export TORCH_CUDA_ARCH_LIST=9.0
"""


def in_steps(*steps):
    return findings(job(*steps, keys=f"container: {IMAGE}"), PROJECT)


def lost(found):
    return [finding for finding in found if finding.rule == "setting-lost"]


def in_image(text):
    return lost(findings({"Dockerfile": text}, PROJECT))


@pytest.mark.parametrize(
    ("steps", "said"),
    [
        ([f"export {TARGETS}", BUILD], "ends with its step"),
        ([f"export {TARGETS}\nnvcc --version", BUILD], "ends with its step"),
        ([f"bash ci/env.sh\n{BUILD}"], "ends with its script"),
        ([f"{TARGETS}\n{BUILD}"], "not exported"),
        ([f"MAX_JOBS=4 cd . && {BUILD}"], "another command"),
        ([f"export {TARGETS}\nsudo {BUILD}"], "sudo drops it"),
        ([f'echo {TARGETS} >> "$GITHUB_ENV"\n{BUILD}'], "later steps"),
        (["export CUDA_TAG=cu128", "pip install torch -i https://x/$CUDA_TAG"], "its step"),
    ],
)
def test_lost(steps, said):
    (finding,) = lost(in_steps(*steps))
    assert said in finding.message
    assert finding.severity == "error"


@pytest.mark.parametrize(
    "steps",
    [
        [f"export {TARGETS}\n{BUILD}", BUILD],
        [f"export {TARGETS}\nenv | grep TORCH >> /etc/environment", BUILD],
        [f"export {TARGETS}\necho 'export {TARGETS}' >> ~/.bashrc", BUILD],
        [f"export {TARGETS}\npython -c 'import jit_kernels'", BUILD],
        [f"MAX_JOBS=2 pip install native-package\n{BUILD}"],
        [f"source ci/env.sh\n{BUILD}"],
        [f"export {TARGETS}\nsudo -E {BUILD}"],
        [f'echo {TARGETS} >> "$GITHUB_ENV"', BUILD],
        [f'export {TARGETS}\necho {TARGETS} >> "$GITHUB_ENV"\n{BUILD}'],
        [f"MAX_JOBS=4\nmake -j $MAX_JOBS\n{BUILD}"],
        ["export CUDA_TAG=cu128", 'if [ -n "$CUDA_TAG" ]; then echo tagged; fi'],
    ],
)
def test_left_alone(steps):
    assert lost(in_steps(*steps)) == []


def test_it_supersedes_the_missing_list():
    assert "arch-list-missing" in [finding.rule for finding in in_steps(BUILD)]
    assert "arch-list-missing" not in [one.rule for one in in_steps(f"export {TARGETS}", BUILD)]


@pytest.mark.parametrize(("option", "count"), [("", 1), ("-e MAX_JOBS", 0), ("$OPTIONS", 0)])
def test_docker_run(option, count):
    run = f"docker run {option} -v $PWD:/src -w /src {IMAGE} {BUILD}"
    workflow = job(run, on="self-hosted", keys="env: {MAX_JOBS: 4}")
    assert len(lost(findings(workflow, PROJECT))) == count


def test_arg_above_from():
    stage = f"FROM {IMAGE}\n{{}}COPY . .\nRUN {BUILD}\n"
    (finding,) = in_image("ARG MAX_JOBS=4\n" + stage.format(""))
    assert [edit.text for edit in finding.fix.edits] == ["\nARG MAX_JOBS"]
    assert in_image("ARG MAX_JOBS=4\n" + stage.format("ARG MAX_JOBS\n")) == []


@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1)])
def test_arg_of_a_sibling_stage(order):
    stages = [f"FROM {IMAGE}\nARG {TARGETS}\n", f"FROM {IMAGE}\nCOPY . .\nRUN {BUILD}\n"]
    assert [finding.severity for finding in in_image("".join(stages[order]))] == ["warning"]


def test_arg_reaches_a_child_stage():
    text = f"FROM {IMAGE} AS base\nARG {TARGETS}\nFROM base\nCOPY . .\nRUN {BUILD}\n"
    assert in_image(text) == []


def test_export_in_a_run_becomes_env():
    (finding,) = in_image(f"FROM {IMAGE}\nRUN export {TARGETS}\nCOPY . .\nRUN {BUILD}\n")
    assert [(edit.span.text, edit.text) for edit in finding.fix.edits] == [("RUN export ", "ENV ")]


def test_build_argument_under_another_name():
    workflow = job("docker build --build-arg TORCH_VERSION=2.8.0 .")
    (finding,) = lost(findings(workflow, {"Dockerfile": f"FROM {IMAGE}\nARG PYTORCH=2.7.1\n"}))
    assert finding.suggestion == "pass PYTORCH"


def test_name_read_differs_from_the_one_set():
    (finding,) = lost(in_steps(f"export {TARGETS}\nmake ARCHS=$torch_cuda_arch_list"))
    assert finding.suggestion == "read TORCH_CUDA_ARCH_LIST"


def test_caller_of_a_lone_script_may_have_exported_it():
    assert lost(findings({"build.sh": f"{TARGETS}\n{BUILD}\n"}, PROJECT)) == []


def test_export_becomes_a_line_for_later_steps():
    (finding,) = lost(in_steps('export TORCH_CUDA_ARCH_LIST="8.0;9.0"', BUILD))
    (edit,) = finding.fix.edits
    assert edit.text == 'echo "TORCH_CUDA_ARCH_LIST=8.0;9.0" >> "$GITHUB_ENV"'


@pytest.mark.parametrize(
    ("steps", "count"),
    [
        (["export HELION_AUTOTUNE_EFFORT=none", "pytest"], 1),
        (["HELION_AUTOTUNE_EFFORT=none\npytest"], 1),
        ([f"export HELION_AUTOTUNE_EFFORT=none\ndocker run --gpus all {IMAGE} pytest"], 1),
        (["export HELION_AUTOTUNE_EFFORT=none\npytest quick", "pytest"], 0),
    ],
)
def test_setting_for_the_tests(steps, count):
    found = lost(findings(job(*steps, on="[self-hosted, h100]")))
    assert [finding.severity for finding in found] == ["warning"] * count


def test_leftover_argument_whose_value_arrives_anyway():
    build = "V=12.8.1; docker build --build-arg TAG=$V-devel-ubuntu24.04 --build-arg CUDA=$V ."
    assert lost(findings(job(build), {"Dockerfile": "ARG TAG\nFROM nvidia/cuda:$TAG\n"})) == []


@pytest.mark.parametrize(
    ("folder", "expected"), [("/usr/local/cuda", []), ("/opt/ctk", ["warning"])]
)
def test_folder_of_the_toolkit(folder, expected):
    reading = {"setup.py": PROJECT.split("===")[1].replace("\n    ", "\n").partition("\n")[2]}
    reading["setup.py"] += "import os\nhome = os.environ.get('CUDA_HOME')\n"
    workflow = job(f"export CUDA_HOME={folder}", BUILD, keys=f"container: {IMAGE}")
    assert [finding.severity for finding in lost(findings(workflow, reading))] == expected


def test_sourced_setting_that_the_caller_expands():
    files = {"ci/sizes.sh": "MAX_JOBS=4\n"}
    step = f". ci/sizes.sh\nmake -C docs -j $MAX_JOBS\n{BUILD}"
    assert lost(findings(job(step, keys=f"container: {IMAGE}"), PROJECT, files)) == []


def test_read_that_only_goes_to_the_log():
    assert lost(in_steps("export CUDA_TAG=cu128", 'echo "built for $CUDA_TAG"')) == []
    assert lost(in_steps("export CUDA_TAG=cu128", 'echo "$CUDA_TAG" > tag.txt'))


def test_argument_that_nothing_would_read_is_a_note():
    workflow = job("docker build --build-arg CUDA_LABEL=new .")
    (finding,) = lost(findings(workflow, {"Dockerfile": f"FROM {IMAGE}\n"}))
    assert finding.severity == "note"


@pytest.mark.parametrize(("read", "count"), [("cuda_version", 1), ("cuda-ver", 0), ("gpu-kind", 0)])
@pytest.mark.parametrize(
    "caller", [{}, job("- uses: ./.github/actions/kit\n  with: {cuda-ver: '12.8'}")]
)
def test_input_read_under_another_name(caller, read, count):
    action = f"""
        === .github/actions/kit/action.yml
        inputs:
          cuda-ver:
            required: true
        runs:
          using: composite
          steps:
            - run: ./install-kit
              shell: bash
              env:
                KIT: ${{{{ inputs.{read} }}}}
    """
    assert [one.suggestion for one in lost(findings(action, caller))] == [
        "read inputs.cuda-ver"
    ] * count


def test_missing_arg_is_added_to_the_stage_that_builds():
    dockerfile = {"Dockerfile": f"FROM {IMAGE}\nCOPY . .\nRUN {BUILD}\n"}
    workflow = job("docker build --build-arg MAX_JOBS=2 .")
    (finding,) = lost(findings(workflow, dockerfile, PROJECT))
    assert [edit.text for edit in finding.fix.edits] == ["\nARG MAX_JOBS"]


@pytest.mark.parametrize(
    "script",
    ["docs() { make -j$MAX_JOBS; }\nMAX_JOBS=4\ndocs", "MAX_JOBS=4\nmake -j$((MAX_JOBS * 2))"],
)
def test_shell_variable_with_a_use_of_its_own(script):
    assert lost(in_steps(f"{script}\n{BUILD}")) == []


def test_each_run_extends_the_variable_for_itself():
    run = 'RUN export NVCC_APPEND_FLAGS="$NVCC_APPEND_FLAGS -g" && nvcc -arch=sm_90 a.cu\n'
    assert in_image(f"FROM {IMAGE}\n{run}{run}") == []


def test_empty_entry_of_a_search_path():
    base = "FROM nvidia/cuda:12.8.1-devel-ubuntu24.04\n"
    (finding,) = in_image(f"{base}ENV CUDNN_DIR=/dnn\n{base}ENV CPATH=$CUDNN_DIR/include\n")
    assert finding.severity == "warning"


def double_quoted(script):
    return f"- run: {json.dumps(script)}"


@pytest.mark.parametrize("style", [str, double_quoted])
@pytest.mark.parametrize(
    ("script", "severities"),
    [
        ('if [ -z "$CUDA_TAG" ]; then ls; fi', []),
        ('[[ "$CUDA_TAG" == cu128 ]] || ls', []),
        ('ls > files.txt\necho "built for $CUDA_TAG"', []),
        ('printf "%s" "$CUDA_TAG" >&2', []),
        ('export PATH="$CUDA_TAG:$PATH"', []),
        ('export PATH="/opt/$CUDA_TAG/bin:$PATH"', ["warning"]),
        ('echo start\nmkdir "$CUDA_TAG"', ["warning"]),
        ('echo "$CUDA_TAG" | tee tag.txt', ["warning"]),
        ('docker pull "ops:$CUDA_TAG"', ["error"]),
    ],
)
def test_use_of_a_read_in_any_style(style, script, severities):
    found = lost(in_steps("export CUDA_TAG=cu128", style(script)))
    assert [finding.severity for finding in found] == severities


@pytest.mark.parametrize("style", [str, double_quoted])
@pytest.mark.parametrize(("rest", "count"), [("mkdir out\nls > files.txt", 1), ("env > saved", 0)])
def test_saved_in_any_style(style, rest, count):
    assert len(lost(in_steps(style(f"export {TARGETS}\n{rest}"), BUILD))) == count


@pytest.mark.parametrize("style", [str, double_quoted])
@pytest.mark.parametrize("folder", ["/usr/local/cuda-12.8/bin", "$KIT/bin"])
def test_path_for_later_steps(style, folder):
    install = "apt-get install -y cuda-nvcc-12-8"
    script = f'KIT=/usr/local/cuda-12.8\necho "{folder}" >> "$GITHUB_PATH"\nnvcc -arch=sm_90 a.cu'
    (finding,) = lost(findings(job(install, style(script), keys="container: ubuntu:24.04")))
    assert [edit.text for edit in finding.fix.edits] == ["/usr/local/cuda-12.8/bin/"]


@pytest.mark.parametrize(("option", "count"), [("", 1), ("-e MAX_JOBS", 0)])
def test_docker_exec(option, count):
    start = f"docker run -d --name box -v $PWD:/src -w /src {IMAGE} sleep infinity"
    build = f"- run: docker exec {option} box {BUILD}\n  env: {{MAX_JOBS: 1}}"
    assert len(lost(findings(job(start, build), PROJECT))) == count


@pytest.mark.parametrize(("joint", "severities"), [(" && ", ["warning"]), (" ", [])])
def test_gpu_switch_for_a_project_whose_files_are_unseen(joint, severities):
    install = "pip install -v git+https://example.com/lab/meshes.git"
    found = in_image(f"FROM {IMAGE}\nRUN FORCE_CUDA=1{joint}{install}\n")
    assert [finding.severity for finding in found] == severities


@pytest.mark.parametrize(("ending", "expected"), [(".whl", "warning"), ("*", "note")])
def test_an_argument_whose_name_no_shell_can_read(ending, expected):
    files = image(cuda("12.6.3"), "ARG cuda-suffix=cu12", f"pip install a_${{cuda_suffix}}{ending}")
    [finding] = findings(files, rule="setting-lost")
    assert (finding.severity, finding.fix) == (expected, None)
    assert finding.suggestion.startswith("rename cuda-suffix to cuda_suffix")


@pytest.mark.parametrize(("prefix", "count"), [("TORCH_CUDA_ARCH_LIST=9.0 ", 0), ("", 1)])
def test_an_export_that_its_own_build_repeats_is_not_lost(prefix, count):
    first = f"export TORCH_CUDA_ARCH_LIST=9.0 && {(prefix and prefix + BUILD) or 'true'}"
    assert len(findings(PROJECT, image(IMAGE, first, BUILD), rule="setting-lost")) == count


@pytest.mark.parametrize(("command", "is_lost"), [("store_variable", False), ("export", True)])
def test_a_helper_that_is_given_the_name_may_save_it(command, is_lost):
    found = in_steps(f"export {TARGETS}\n{command} TORCH_CUDA_ARCH_LIST", BUILD)
    assert ("setting-lost" in {one.rule for one in found}) is is_lost


@pytest.mark.parametrize(
    ("line", "is_lost"),
    [
        ("if gpu: os.environ['NVCC_CCBIN'] = found", False),
        ("if gpu: os.environ['NVCC_CCBIN'] = 'gcc-12'", False),
        ("if gpu: os.environ['NVCC_CCBIN'] = 'gcc-11'", True),
        ("os.environ.setdefault('NVCC_CCBIN', found)", True),
        ("if 'NVCC_CCBIN' not in os.environ: os.environ['NVCC_CCBIN'] = found", True),
    ],
)
def test_a_setting_that_setup_py_makes_again(line, is_lost):
    project = PROJECT.replace("    setup(name", f"    {line}\n    setup(name")
    steps = job("export NVCC_CCBIN=gcc-12", f"{TARGETS} {BUILD}", keys=f"container: {IMAGE}")
    assert bool(findings(steps, project, rule="setting-lost")) is is_lost
