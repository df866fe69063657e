import pytest

from harness import findings, job

DEVEL = "container: pytorch/pytorch:2.8.0-cuda12.8-cudnn9-devel"
CHECKOUT = "- uses: actions/checkout@v4"
ATTENTION = "FLASH_ATTENTION_FORCE_BUILD=TRUE pip install --no-build-isolation flash-attn==2.8.3"
TORCH = "git clone https://github.com/pytorch/pytorch\ncd pytorch\n"
SWAP = "- uses: pierotofy/set-swap-space@v1.0\n  with: {swap-size-gb: 10}"


def severities(*parts):
    return [one.severity for one in findings(*parts, rule="unbounded-build-jobs")]


def project(sources):
    names = " ".join(f"k{number}.cu" for number in range(sources))
    return {"CMakeLists.txt": f"project(a CUDA)\nadd_library(a {names})\n"}


@pytest.mark.parametrize(
    ("sources", "script", "expected"),
    [
        (20, "cmake -B out\ncmake --build out --parallel", ["warning"]),
        (20, "cmake -B out\nmake -C out -j install", ["warning"]),
        (20, "cmake -B out\ncmake --build out -- -j", ["warning"]),
        (20, "cmake -B out $(cat /options)\ncmake --build out -j", ["note"]),
        (3, "cmake -B out\ncmake --build out -j", []),
        (20, "cmake -B out -G Ninja\ncmake --build out -j", []),
        (20, "cmake -B out\ncmake --build out -j$(nproc)", []),
        (20, "cmake -B out\nmake -C out -j -l 4", []),
        (20, "git clone https://example.com/zlib\nmake -C zlib -j", []),
    ],
)
def test_no_number(sources, script, expected):
    assert severities(project(sources), job(CHECKOUT, script, keys=DEVEL)) == expected


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([f"MAX_JOBS=2 {ATTENTION}"], ["warning"]),
        ([SWAP, f"MAX_JOBS=2 {ATTENTION}"], []),
        ([SWAP, f"MAX_JOBS=4 {ATTENTION}"], ["warning"]),
        (["sudo swapon /swapfile", f"MAX_JOBS=4 {ATTENTION}"], []),
        ([f"MAX_JOBS=2 NVCC_THREADS=2 {ATTENTION}"], []),
        ([f"MAX_JOBS=4 FLASH_ATTN_CUDA_ARCHS=90 {ATTENTION}"], []),
        ([f"MAX_JOBS=$(nproc) {ATTENTION}"], []),
        ([ATTENTION], []),
        ([ATTENTION.replace("2.8.3", "2.3.0")], ["warning"]),
        (["MAX_JOBS=4 pip install --no-build-isolation flash-attn==2.8.3"], []),
        ([TORCH + "pip install ."], ["note"]),
        ([TORCH + "MAX_JOBS=4 pip install ."], []),
        ([TORCH + "MAX_JOBS=32 pip install ."], ["warning"]),
        (["pip install git+https://github.com/triton-lang/triton"], ["note"]),
    ],
)
def test_hungry_builds_on_a_hosted_runner(steps, expected):
    assert severities(job(*steps, keys=DEVEL)) == expected


@pytest.mark.parametrize(
    ("option", "expected"), [("-m 16g", ["warning"]), ("--memory=512g", ["note"]), ("", ["note"])]
)
def test_a_containers_limit(option, expected):
    command = "pip install git+https://github.com/pytorch/pytorch"
    script = f"docker run {option} nvidia/cuda:12.8.1-devel-ubuntu24.04 {command}"
    assert severities(job(script, on="self-hosted")) == expected


@pytest.mark.parametrize(
    ("caps", "expected"),
    [
        ("MAX_JOBS=2", ["warning"]),
        ("MAX_JOBS=2 CMAKE_BUILD_PARALLEL_LEVEL=2", []),
        ("", []),
    ],
)
def test_a_cap_that_the_backend_does_not_read(caps, expected):
    script = f"{caps} CMAKE_ARGS=-DGGML_CUDA=on pip install llama-cpp-python"
    assert severities(job(script, keys=DEVEL)) == expected


def test_cmakes_cap_under_a_torch_extension():
    setup = {"setup.py": "setup(name='a', ext_modules=[CUDAExtension('a', ['a.cu'])])\n"}
    script = "CMAKE_BUILD_PARALLEL_LEVEL=2 pip install --no-build-isolation ."
    assert severities(setup, job(CHECKOUT, script, keys=DEVEL)) == ["warning"]


def test_a_gpu_build_under_an_undecided_condition():
    script = "if probe; then pip install git+https://github.com/triton-lang/triton; fi"
    assert severities(job(script, on="self-hosted")) == ["note"]


def test_an_unpacked_dependency_is_no_gpu_build():
    script = "tar xf mpi.tgz\ncd mpi\n./configure\nmake -j"
    assert severities(job(CHECKOUT, script, keys=DEVEL)) == []


def test_a_script_that_nothing_calls_gets_one_note():
    script = "export CUDAARCHS=80\n" + "cmake -B out\ncmake --build out -j\n" * 2
    assert severities(project(20), {"ci/build.sh": script}) == ["note"]


def test_the_cpu_library_beside_a_torch_extension():
    script = "git clone https://github.com/pytorch/FBGEMM\ncmake -S FBGEMM -B out\nmake -C out -j"
    assert severities(job(script)) == []


@pytest.mark.parametrize(("folder", "expected"), [("vllm-0.9", ["note"]), ("vllm_tools", [])])
def test_a_folder_that_is_named_after_a_project(folder, expected):
    script = f"export VLLM_TARGET_DEVICE=cuda\npip install /src/{folder}"
    assert severities(job(script, on="self-hosted")) == expected


def test_a_projects_own_name_for_the_cap():
    script = "pip install git+https://github.com/NVIDIA/TransformerEngine"
    assert severities(job(script, keys=DEVEL)) == ["note"]
    assert severities(job(f"NVTE_BUILD_MAX_JOBS=2 {script}", keys=DEVEL)) == []


def test_build_files_that_are_copied_one_by_one():
    steps = "COPY CMakeLists.txt .\nRUN cmake -B out && cmake --build out -j\n"
    dockerfile = {"Dockerfile": f"FROM nvidia/cuda:12.8.1-devel-ubuntu24.04\n{steps}"}
    assert severities(project(20), dockerfile) == ["note"]


@pytest.mark.parametrize("build", ["make -C out -j -l 4", "cmake --build out -j -- -l4"])
def test_a_limit_on_the_load(build):
    assert severities(project(20), job(CHECKOUT, f"cmake -B out\n{build}", keys=DEVEL)) == []


@pytest.mark.parametrize(
    "build",
    [
        "make -C out -sj",
        "MAKEFLAGS=-j cmake --build out",
        "CMAKE_BUILD_PARALLEL_LEVEL= cmake --build out",
    ],
)
def test_other_spellings_of_no_number(build):
    workflow = job(CHECKOUT, f"cmake -B out\n{build}", keys=DEVEL)
    assert severities(project(20), workflow) == ["warning"]


@pytest.mark.parametrize(("count", "expected"), [(20, ["warning"]), (3, [])])
def test_the_sources_of_a_makefile(count, expected):
    rules = "all: $(patsubst %.cu,%.o,$(wildcard *.cu))\n%.o: %.cu\n\tnvcc -arch=sm_80 -c $<\n"
    files = {"Makefile": rules, **{f"k{index}.cu": "" for index in range(count)}}
    assert severities(files, job(CHECKOUT, "make -j", keys=DEVEL)) == expected


@pytest.mark.parametrize(("between", "expected"), [("", ["note"]), ("pip install torch", [])])
def test_a_package_that_is_put_back_is_not_the_one_built(between, expected):
    script = f"pip uninstall -y torch\n{between}\nUSE_CUDA=1 pip install ."
    assert severities(job(script, on="h100")) == expected


@pytest.mark.parametrize(("jobs", "expected"), [(9, []), (12, ["warning"])])
def test_a_guessed_demand_must_be_well_over(jobs, expected):
    script = f"MAX_JOBS={jobs} pip install -v git+https://github.com/vllm-project/vllm"
    assert severities(job(script, keys=DEVEL)) == expected


@pytest.mark.parametrize(("wheel", "expected"), [("''", ["note"]), ("/w/vllm.whl", [])])
def test_vllm_from_a_wheel_is_not_compiled(wheel, expected):
    script = f"export VLLM_PRECOMPILED_WHEEL_LOCATION={wheel}\n"
    script += "pip install git+https://github.com/vllm-project/vllm"
    assert severities(job(script, on="self-hosted", keys=DEVEL)) == expected


PARTS = "add_library(small s.cu)\nadd_executable(app m.cpp)\ntarget_link_libraries(app a)\n"


@pytest.mark.parametrize(
    ("build", "expected"),
    [
        ("cmake --build out -j --target small", []),
        ("make -C out -j small", []),
        ("cmake --build out -j -- small", []),
        ("cmake --build out -j --target app", ["warning"]),
        ("cmake --build out -j --target small app", ["warning"]),
        ("make -C out -j VERBOSE=1", ["warning"]),
        ("make -C out -j clean", []),
        ("make -C out -j4\nmake -C out -j install", []),
        ("make -C out -j4 small\nmake -C out -j", ["warning"]),
        ("make -C out -j4\nmake -C out clean\nmake -C out -j", ["warning"]),
        ("make -C out -j4\ncmake -B out -DWIDE=ON\nmake -C out -j", ["warning"]),
    ],
)
def test_only_what_is_left_of_the_named_targets_counts(build, expected):
    files = {"CMakeLists.txt": project(20)["CMakeLists.txt"] + PARTS}
    assert severities(files, job(CHECKOUT, f"cmake -B out\n{build}", keys=DEVEL)) == expected


@pytest.mark.parametrize(
    ("suffix", "count", "on", "expected"),
    [
        ("cpp", 60, "ubuntu-24.04", "note"),
        ("cpp", 200, "self-hosted", "note"),
        ("cu", 20, "self-hosted", "note"),
        ("cu", 60, "self-hosted", "warning"),
    ],
)
def test_the_sources_are_weighed_against_the_machine(suffix, count, on, expected):
    files = {"CMakeLists.txt": project(count)["CMakeLists.txt"].replace(".cu", f".{suffix}")}
    workflow = job(CHECKOUT, "cmake -B out\nmake -C out -j", on=on, keys=DEVEL)
    assert severities(files, workflow) == [expected]


def test_an_unread_cap_that_may_be_for_something_else():
    script = "CMAKE_ARGS=-DGGML_CUDA=on pip install llama-cpp-python"
    assert severities(job(script, keys=f"{DEVEL}\nenv: {{MAX_JOBS: 2}}")) == ["note"]
    assert severities(job(f"MAX_JOBS=$(nproc) {script}", keys=DEVEL)) == ["note"]


def test_sources_that_an_earlier_goal_has_compiled():
    objects = " ".join(f"k{number}.o" for number in range(30))
    makefile = f"ptx: {objects}\nsass: {objects}\n%.o: %.cu\n\tnvcc -arch=sm_80 -c $<\n"
    files = {"Makefile": makefile, **{name[:-1] + "cu": "" for name in objects.split()}}
    workflow = job(
        "make -j ptx", "make -j sass", keys="container: nvidia/cuda:12.8.1-devel-ubuntu24.04"
    )
    [finding] = findings(workflow, files, rule="unbounded-build-jobs")
    assert finding.span.file.line(finding.span.line).endswith("ptx")
