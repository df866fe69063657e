import pytest

from gpu_projects import CHECKOUT, EXTENSION, PIP, cmake, cuda, image, toolkit_action
from harness import findings, job

CONFIGURE = "cmake -B out -DCMAKE_CUDA_ARCHITECTURES=80"


def severities(*parts):
    return [str(one.severity) for one in findings(*parts, rule="host-compiler-unsupported")]


def hosted(on, release, command):
    return job(CHECKOUT, toolkit_action(release), command, on=on)


@pytest.mark.parametrize(
    ("on", "release", "command", "severity"),
    [
        ("ubuntu-24.04", "12.2.2", "nvcc -c a.cu", "error"),
        ("ubuntu-latest", "12.2.2", CONFIGURE, "warning"),
        ("ubuntu-24.04", "12.2.2", f"CXX=g++-12 {CONFIGURE}", "error"),
        ("ubuntu-24.04", "12.6.3", "nvcc -ccbin g++-14 -c a.cu", "error"),
        ("ubuntu-latest", "12.4.1", f"CUDAHOSTCXX=clang++-18 {CONFIGURE}", "error"),
        ("windows-2022", "12.1.1", CONFIGURE, "error"),
        ("windows-latest", "12.8.1", CONFIGURE, "warning"),
    ],
)
def test_beyond_the_limit(on, release, command, severity):
    assert severities(hosted(on, release, command), cmake()) == [severity]


@pytest.mark.parametrize(
    ("on", "release", "command"),
    [
        ("ubuntu-24.04", "12.4.1", CONFIGURE),
        ("ubuntu-24.04", "12.2.2", "NVCC_CCBIN=g++-12 nvcc -c a.cu"),
        ("ubuntu-24.04", "12.2.2", "nvcc --allow-unsupported-compiler -c a.cu"),
        ("ubuntu-24.04", "12.2.2", f"{CONFIGURE} -DCMAKE_CUDA_HOST_COMPILER=g++-12"),
        ("ubuntu-24.04", "12.2.2", f"CUDAFLAGS=-allow-unsupported-compiler {CONFIGURE}"),
        ("ubuntu-24.04", "12.2.2", f"sudo ln -sf /usr/bin/gcc-12 /usr/bin/gcc\n{CONFIGURE}"),
        (
            "ubuntu-24.04",
            "12.2.2",
            f"sudo update-alternatives --set gcc /usr/bin/gcc-12\n{CONFIGURE}",
        ),
        (
            "ubuntu-24.04",
            "12.2.2",
            f"sudo ln -s /usr/bin/gcc-12 /usr/local/cuda/bin/gcc\n{CONFIGURE}",
        ),
        ("windows-2022", "12.1.1", f"{CONFIGURE} -T v142"),
        ("self-hosted", "12.2.2", CONFIGURE),
    ],
)
def test_left_alone(on, release, command):
    assert severities(hosted(on, release, command), cmake()) == []


def test_waived_in_the_project():
    waiver = 'string(APPEND CMAKE_CUDA_FLAGS " --allow-unsupported-compiler")\n'
    assert severities(hosted("ubuntu-24.04", "12.2.2", CONFIGURE), cmake(before=waiver)) == []
    windows = hosted("windows-2022", "12.1.1", CONFIGURE)
    assert severities(windows, cmake(before=waiver)) == ["warning"]
    macro = "add_definitions(-D_ALLOW_COMPILER_AND_STL_VERSION_MISMATCH)\n"
    assert severities(windows, cmake(before=waiver + macro)) == []


def test_toolkit_from_conda_on_windows():
    setup = "- uses: conda-incubator/setup-miniconda@v3"
    install = "conda install -y cuda-toolkit=12.1.1"
    build = f"$env:CUDA_PATH = $env:CONDA_PREFIX\n{CONFIGURE}"
    assert severities(job(CHECKOUT, setup, install, build, on="windows-2022"), cmake()) == ["error"]


def test_torch_hands_cc_to_nvcc():
    def files(setting):
        return image(cuda("12.1.1"), "ENV TORCH_CUDA_ARCH_LIST=8.0", f"{setting}=gcc-13 {PIP}")

    assert severities(files("CC"), EXTENSION) == ["error"]
    assert severities(files("CXX"), EXTENSION) == []


def test_the_help_names_the_toolset():
    files = hosted("windows-2022", "12.1.1", CONFIGURE)
    [found] = findings(files, cmake(), rule="host-compiler-unsupported")
    assert found.suggestion.startswith(
        "install and select MSVC's toolset 14.39 or older; CUDA 12.4"
    )


@pytest.mark.parametrize(
    ("start", "options", "expected"),
    [
        ("sh ", "--toolkit", ["error"]),
        ("./", "--toolkit", ["error"]),
        ("sh ", "--driver", []),
        ("sh ", "--toolkit --toolkitpath=/opt/old", []),
    ],
)
def test_a_toolkit_from_a_runfile(start, options, expected):
    install = f"{start}cuda_12.2.2_535.104.05_linux.run --silent {options}"
    script = f"{install}\n/usr/local/cuda/bin/nvcc -c a.cu"
    keys = "container: nvidia/cuda:12.8.1-devel-ubuntu24.04"
    assert severities(job(script, keys=keys)) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("find_package(CUDAToolkit REQUIRED)\nadd_subdirectory(vendored)", []),
        ("find_package(CUDA REQUIRED)\nadd_library(a a.cpp)", []),
        ("find_package(CUDA REQUIRED)\ncuda_add_library(a a.cu)", ["error"]),
        (
            "find_package(CUDAToolkit REQUIRED)\nif(EXISTS /x)\nenable_language(CUDA)\nendif()",
            ["note"],
        ),
    ],
)
def test_the_project_must_give_nvcc_a_source(text, expected):
    files = {"CMakeLists.txt": f"project(a C CXX)\n{text}\n"}
    assert severities(hosted("ubuntu-24.04", "12.2.2", CONFIGURE), files) == expected


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("nvcc a.cpp b.o -o a", []),
        ("nvcc -x cu -c a.cpp", ["error"]),
        ("nvcc --dryrun -c a.cu", []),
        ("nvcc -c a.cu || nvcc -ccbin g++-12 -c a.cu", []),
        ("git clone https://example.com/b\ncmake -S b -B out -DUSE_CUDA=ON", []),
        (f"git clone https://example.com/b\n{CONFIGURE} -S b", ["warning"]),
        ("pip install --no-build-isolation mamba-ssm", []),
    ],
)
def test_the_command_must_give_nvcc_a_source(command, expected):
    assert severities(hosted("ubuntu-24.04", "12.2.2", command)) == expected


@pytest.mark.parametrize(
    ("release", "advice"),
    [("12.8.1", "run on windows-2022;"), ("11.8.0", "run on windows-2022, and there install")],
)
def test_the_help_names_an_older_windows(release, advice):
    files = hosted("windows-latest", release, CONFIGURE)
    [found] = findings(files, cmake(), rule="host-compiler-unsupported")
    assert found.suggestion.startswith(advice)
    assert "unsupported" not in found.consequence
