import pytest

from harness import findings, job

CLONE = "git clone -b v3.4.0 https://github.com/triton-lang/triton\n"
TRITON = "pip install -v ./triton\n"
LLVM = """git clone https://github.com/llvm/llvm-project
cmake -G Ninja -S llvm-project/llvm -B out -DLLVM_TARGETS_TO_BUILD=NVPTX {}
ninja -C out
"""
TORCH = "git clone https://github.com/pytorch/pytorch\nUSE_CUDA=1 pip install -v ./pytorch\n"


def slow(*parts):
    return findings(*parts, rule="slow-linker")


def in_ubuntu(script):
    return job(script, keys="container: ubuntu:24.04")


@pytest.mark.parametrize(
    ("script", "suggestion"),
    [
        ("apt-get install -y clang lld", "set TRITON_BUILD_WITH_CLANG_LLD=true"),
        ("apt-get install -y clang", "install lld and set"),
        ("apt-get install -y g++", "install clang and lld and set"),
        ("apt-get install -y clang-17 lld-17", "put /usr/lib/llvm-17/bin on PATH"),
        ("apt-get install -y clang-20\nexport CXX=clang++-20", "install lld-20 and set LDFLAGS="),
    ],
)
def test_the_advice_fits_what_is_installed(script, suggestion):
    [found] = slow(in_ubuntu(f"{script}\n{CLONE}{TRITON}"))
    assert found.severity == "warning"
    assert found.suggestion.startswith(suggestion)
    assert bool(found.fix) == suggestion.startswith(("set", "put"))


def test_the_switch_is_no_help_where_the_job_calls_cmake():
    script = f"export TRITON_BUILD_WITH_CLANG_LLD=1\n{CLONE}cmake -S triton -B b\ncmake --build b"
    [found] = slow(script)
    assert "LDFLAGS=-fuse-ld=lld" in found.suggestion


def test_llvm_is_reported_once_where_it_is_configured():
    [found] = slow(LLVM.format("") + "ninja -C out check-mlir")
    assert (found.severity, found.line) == ("warning", 2)
    assert "-DLLVM_ENABLE_LLD=ON" in found.suggestion


def test_a_switch_that_is_off_is_the_place_to_edit():
    [found] = slow(f"export TRITON_BUILD_WITH_CLANG_LLD=0\n{CLONE}{TRITON}")
    assert found.line == 1


def test_the_last_choice_wins():
    [found] = slow(f"export LDFLAGS='-fuse-ld=lld -fuse-ld=bfd'\n{CLONE}{TRITON}")
    assert found.span.text == "-fuse-ld=bfd"


def test_each_other_project_gets_one_note():
    llama = "CMAKE_ARGS=-DGGML_CUDA=on pip install -v llama-cpp-python\n"
    found = slow({"ci/a.sh": TORCH + llama, "ci/b.sh": llama + TORCH, "ci/c.sh": TORCH})
    assert [(one.severity, one.path, one.message) for one in found] == [
        ("note", "ci/a.sh", "PyTorch is linked by GNU ld, which is slow (3 places)"),
        ("note", "ci/a.sh", "llama-cpp-python is linked by GNU ld, which is slow (2 places)"),
    ]
    assert "ci/c.sh" in [one.span.path for one in found[0].related]


@pytest.mark.parametrize(("force", "count"), [("", 0), ("FLASH_ATTENTION_FORCE_BUILD=TRUE", 1)])
def test_a_note_needs_a_build_that_surely_compiles(force, count):
    script = f"pip install torch\n{force} pip install -v --no-build-isolation flash-attn"
    assert len(slow(job(script, keys="container: nvidia/cuda:12.8.1-devel-ubuntu24.04"))) == count


def test_a_folder_that_is_only_named_after_a_project_gets_no_note():
    assert slow("cd /src/pytorch\nUSE_CUDA=1 pip install -v .") == []


@pytest.mark.parametrize(
    "choice",
    [
        "export TRITON_BUILD_WITH_CLANG_LLD=On",
        "export TRITON_BUILD_WITH_CLANG_LLD=$(probe)",
        "if probe | grep -q x; then export TRITON_BUILD_WITH_CLANG_LLD=1; fi",
        "export LDFLAGS=-fuse-ld=mold",
        "export LDFLAGS=-B/usr/libexec/mold",
        "export LDFLAGS=$(flags)",
        "export CXXFLAGS='-O2 -fuse-ld=gold'",
        "export CXXFLAGS=-flto",
        "export TRITON_APPEND_CMAKE_ARGS=-DCMAKE_LINKER_TYPE=LLD",
        "export CXX=amdclang++",
        "ln -sf /usr/bin/ld.lld /usr/bin/ld",
        'ln -sf "$(realpath /opt/bin/mold)" /usr/local/bin/ld',
        "update-alternatives --install /usr/bin/ld ld /usr/bin/mold 50",
        "source /opt/site/environment.sh",
        "brew install ninja",
    ],
)
def test_triton_is_left_alone(choice):
    assert slow(f"{choice}\n{CLONE}{TRITON}") == []


@pytest.mark.parametrize(
    "option",
    [
        "-DLLVM_ENABLE_LLD=ON",
        "-DLLVM_USE_LINKER=gold",
        "-DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=lld",
        "-DCMAKE_TOOLCHAIN_FILE=site.cmake",
        "-DLLVM_ENABLE_LTO=ON",
        "$EXTRA",
    ],
)
def test_llvm_is_left_alone(option):
    assert slow(LLVM.format(option)) == []


def test_other_systems_and_linkers_of_actions_and_wrappers_are_left_alone():
    assert slow(job(CLONE + TRITON, on="macos-14")) == []
    assert slow(job("- uses: rui314/setup-mold@v1", CLONE + TRITON)) == []
    assert slow(LLVM.format("").replace("ninja -C", "mold -run ninja -C")) == []
    assert slow(f"{CLONE}mold -run {TRITON}") == []


def test_a_script_that_takes_lld_where_there_is_one_is_left_alone():
    probe = "L=\nif command -v ld.lld; then L=-DLLVM_ENABLE_LLD=ON; fi\n"
    assert slow(probe + LLVM.format("$L")) == []


def test_what_links_little_is_left_alone():
    assert slow(LLVM.format("").replace("-C out", "-C out mlir-tblgen")) == []
    assert slow(LLVM.format("").replace("project/llvm", "project/openmp")) == []
    assert slow(LLVM.format("").replace("ninja -C out", "")) == []


@pytest.mark.parametrize(("shared", "severity"), [("ON", "note"), ("OFF", "warning")])
def test_llvm_whose_tools_share_one_library(shared, severity):
    [found] = slow(in_ubuntu(LLVM.format(f"-DLLVM_LINK_LLVM_DYLIB={shared}")))
    assert found.severity == severity


def test_no_folder_is_named_for_a_rocm_of_unknown_layout():
    [finding] = slow(job(CLONE + TRITON, keys="container: rocm/trainer:v3"))
    assert finding.suggestion.endswith("with ROCm's clang and lld on PATH")


@pytest.mark.parametrize(
    ("option", "severities"),
    [
        ("-DLLVM_BUILD_TOOLS=ON", ["warning"]),
        ("-DLLVM_BUILD_TOOLS=OFF", ["note"]),
        ("-DCMAKE_CXX_COMPILER=cl", []),
        ("-DCMAKE_CXX_COMPILER=clang-cl.exe", []),
    ],
)
def test_llvm_without_tools_or_under_msvc(option, severities):
    assert [one.severity for one in slow({"llvm.sh": LLVM.format(option)})] == severities


def test_a_recipe_that_ends_differently_on_each_leg_is_reported_once():
    recipe = LLVM.format("$(EXTRA)").replace("\n", "\n\t")
    steps = ("make", "make EXTRA=-DLLVM_ENABLE_ZLIB=OFF")
    assert len(slow({"Makefile": f"all:\n\t{recipe}"}, job(*steps))) == 1


@pytest.mark.parametrize(("goal", "count"), [("dev-install-requires", 0), ("clean", 0), ("all", 1)])
def test_a_goal_that_builds_nothing(goal, count):
    assert len(slow(job(f"{CLONE}make -C triton {goal}"))) == count
