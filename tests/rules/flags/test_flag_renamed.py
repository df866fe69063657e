import pytest

from harness import findings, job

HOPPER = "[self-hosted, h100]"


def found(*parts):
    return findings(*parts, rule="flag-renamed")


def severities(script):
    return [one.severity for one in found(job(script, on=HOPPER))]


@pytest.mark.parametrize(
    ("options", "pin", "expected"),
    [
        ("-DLLAMA_CUBLAS=on", "==0.3.7", ["error"]),
        ("-DLLAMA_CUBLAS=on -DGGML_CUDA=on", "==0.3.7", ["error"]),
        ("-DLLAMA_CUBLAS=on", "", ["warning"]),
        ("-DLLAMA_CUBLAS=on", "==0.2.50", []),
        ("-DLLAMA_CUBLAS=on", "<0.2.50", []),
        ("-DLLAMA_CUBLAS=off", "==0.3.7", []),
        ("-DLLAMA_CUDA=on", "==0.3.7", ["note"]),
        ("-DGGML_HIPBLAS=on", "==0.3.1", []),
        ("-DGGML_HIPBLAS=on", "==0.3.2", ["error"]),
        ("-DGGML_HIPBLAS=on -DGGML_HIP=on", "==0.3.2", []),
        ("-DGGML_CUDA=on -DGGML_CUDA_F16=on", "", ["note"]),
        ("-DGGML_CUDA=on -DGGML_CUDA_F16=on", "==0.3.2", []),
    ],
)
def test_by_release(options, pin, expected):
    assert severities(f'CMAKE_ARGS="{options}" pip install "llama-cpp-python{pin}"') == expected


@pytest.mark.parametrize(("tag", "expected"), [("b3000", []), ("b4500", ["error"])])
def test_a_configure_and_its_compile_are_one_finding(tag, expected):
    script = f"""
        git clone -b {tag} https://github.com/ggml-org/llama.cpp
        cmake -S llama.cpp -B out -DLLAMA_CUBLAS=ON
        cmake --build out -j 4
    """
    assert severities(script) == expected


@pytest.mark.parametrize(("pin", "expected"), [("2.1.2", []), ("2.7.1", ["note"])])
def test_a_variable(pin, expected):
    assert severities(f"pip install torch=={pin}\nNCCL_BLOCKING_WAIT=1 pytest") == expected


def test_the_allocators_old_name_is_left_alone():
    assert severities("pip install torch==2.9.1\nPYTORCH_CUDA_ALLOC_CONF=x pytest") == []


def test_an_option_that_the_repository_deprecates():
    project = """
        === CMakeLists.txt
        project(a CXX CUDA)
        option(A_CUBLAS "" OFF)
        if(A_CUBLAS)
          message(FATAL_ERROR "A_CUBLAS is deprecated. Use A_CUDA instead")
        endif()
    """
    (one,) = found(project, "cmake -B out -DA_CUBLAS=ON -DCMAKE_CUDA_ARCHITECTURES=90")
    assert (one.severity, one.fix.edits[0].text) == ("error", "A_CUDA")


def test_an_old_name_that_the_repository_reads_itself():
    project = "=== CMakeLists.txt\nproject(a CXX CUDA)\nset(GGML_CUDA ${LLAMA_CUBLAS})\n"
    assert found(project, "cmake -B out -DLLAMA_CUBLAS=ON") == []


@pytest.mark.parametrize(("ref", "count"), [("master", 1), ("1a2b3c4d", 0), ("$(cat /pin)", 0)])
def test_a_pin_that_cannot_be_placed_counts_as_old(ref, count):
    script = f"""
        git clone https://github.com/ggml-org/llama.cpp
        git -C llama.cpp checkout {ref}
        cmake -S llama.cpp -B out -DLLAMA_CUBLAS=ON
    """
    assert len(findings(script, rule="flag-renamed")) == count


@pytest.mark.parametrize(
    ("folder", "files"),
    [
        ("lib/llama.cpp", {".gitmodules": '[submodule "l"]\n\tpath = lib/llama.cpp\n'}),
        (".", {"CMakeLists.txt": "project(app CXX)\nadd_subdirectory(lib/llama.cpp)\n"}),
    ],
)
def test_a_copy_inside_the_repository_has_a_pin_of_its_own(folder, files):
    script = f"cmake -S {folder} -B build -DLLAMA_CUBLAS=on"
    assert [one.severity for one in found(job(script, on=HOPPER), files)] == ["note"]
