import pytest

from gpu_projects import edits
from harness import findings, job
from package_jobs import NVIDIA

IMAGE = "container: nvidia/cuda:12.8.1-devel-ubuntu24.04"
BUILD = "pip install -v --no-build-isolation flash-attn"


def found(*steps, keys=""):
    return findings(job(*steps, keys=f"{IMAGE}\n{keys}"), rule="setting-mangled")


@pytest.mark.parametrize(
    ("script", "mended"),
    [
        ("export TORCH_CUDA_ARCH_LIST=8.0;9.0+PTX", '"8.0;9.0+PTX"'),
        ("PYTORCH_ROCM_ARCH=gfx90a;gfx942 python setup.py build", '"gfx90a;gfx942"'),
        ("cmake .. -DCMAKE_CUDA_ARCHITECTURES=80-real;90", '"80-real;90"'),
        ("cmake .. -DLLVM_TARGETS_TO_BUILD=X86;NVPTX;AMDGPU", '"X86;NVPTX;AMDGPU"'),
        ("export PYTORCH_ROCM_ARCH=gfx90a gfx942", '"gfx90a gfx942"'),
        ("TORCH_CUDA_ARCH_LIST=8.0 9.0 pip install .", '"8.0 9.0"'),
        (
            "export CMAKE_ARGS=-DGGML_CUDA=ON -DGGML_NATIVE=OFF",
            '"-DGGML_CUDA=ON -DGGML_NATIVE=OFF"',
        ),
        ('A="8.0 9.0"\ndocker run -e TORCH_CUDA_ARCH_LIST=$A image', '"$A"'),
        ("pip install triton>=3.4", '"triton>=3.4"'),
        ("uv pip install torch>=2.7,<2.9 pytest", '"torch>=2.7,<2.9"'),
        ("conda install -y numpy<2", '"numpy<2"'),
        ("export CUDAARCHS = 90", "CUDAARCHS=90"),
        ('MAX_JOBS = "4"', 'MAX_JOBS="4"'),
        ('if [ "$CUDA_TAG" = "cu128"]; then echo new; fi', '[ "$CUDA_TAG" = "cu128" ]'),
        ("CUDA=12.8\nTAG=cu${CUDA:0:2}{CUDA:3:1}", "${CUDA:3:1}"),
        ("- shell: bash\n  run: declare -A url=([128]=a); cuda=128; wget ${url[cuda]}", "$cuda"),
        ('CMAKE_ARGS=-DGGML_CUDA=ON\nexport CMAKE_ARGS="$CMAKE_ARGS-DGGML_NATIVE=OFF"', " "),
        ("nvcc -gencode arch=compute_80,code=sm_80-gencode arch=compute_90,code=sm_90 a.cu", " "),
    ],
)
def test_slip_of_the_shell(script, mended):
    (finding,) = found(script)
    assert [edit.text for edit in finding.fix.edits] == [mended]


@pytest.mark.parametrize(
    "script",
    [
        'LIST="80;90"\ncmake .. -DCMAKE_CUDA_ARCHITECTURES=$LIST',
        'LIST="8.0 9.0"\nexport TORCH_CUDA_ARCH_LIST=$LIST',
        "export CUDAARCHS=90;make",
        "cmake .. -DLLVM_TARGETS_TO_BUILD=NVPTX;ninja",
        "if true; then cmake .. -DLLVM_TARGETS_TO_BUILD=NVPTX;fi",
        "CUDA_VISIBLE_DEVICES= pytest",
        "pip install 'triton>=3.4' >log.txt 2>&1",
        'cmake .. -DCMAKE_CUDA_FLAGS="-DUSE_FAST=1"',
        "CUDA=12.8\nsed s/{CUDA}/$CUDA/ template",
        '[ "$CUDA_TAG" = "cu128" ] && echo new',
        "echo CUDAARCHS = 90",
    ],
)
def test_left_alone(script):
    assert found(script) == []


@pytest.mark.parametrize(
    ("variable", "script", "count"),
    [
        ("TORCH_CUDA_ARCH_LIST: 9.0", BUILD, 1),
        ("TORCH_CUDA_ARCH_LIST: '9.0'", BUILD, 0),
        ("TORCH_CUDA_ARCH_LIST: 8.6", BUILD, 0),
        ("PY: 3.10", "uv venv --python $PY", 1),
        ("TORCH: 2.10", "pip install torch==$TORCH", 1),
        ("TORCH: 2.0", "pip install torch==$TORCH", 0),
        ("RATE: 1.10", "./train --rate $RATE", 0),
        ("MAX_JOBS: $(nproc)", BUILD, 1),
        ("MAX_JOBS: $(nproc)", "MAX_JOBS=${{ env.MAX_JOBS }} " + BUILD, 0),
    ],
)
def test_env_block(variable, script, count):
    assert len(found(script, keys=f"env:\n  {variable}")) == count


@pytest.mark.parametrize(
    ("line", "count"),
    [("""'TORCH_CUDA_ARCH_LIST="8.0;9.0"'""", 1), ('TORCH_CUDA_ARCH_LIST="8.0;9.0"', 0)],
)
def test_quotes_in_github_env(line, count):
    assert len(found(f"echo {line} >> $GITHUB_ENV", BUILD)) == count


def test_run_of_a_dockerfile():
    text = "FROM nvidia/cuda:12.8.1-devel-ubuntu24.04\nRUN pip install torch>=2.7\n"
    assert findings({"Dockerfile": text}, rule="setting-mangled")


def test_no_gpu_work_no_finding():
    assert findings(job("pip install requests>=2\nname = value")) == []


@pytest.mark.parametrize(("value", "count"), [("8.0 9.0", 1), ('"8.0 9.0"', 0)])
def test_default_of_an_arg(value, count):
    text = f"FROM nvidia/cuda:12.8.1-devel-ubuntu24.04\nARG TORCH_CUDA_ARCH_LIST={value}\n"
    assert len(findings({"Dockerfile": text}, rule="setting-mangled")) == count


def test_number_in_the_name_of_an_index():
    install = "pip install torch --index-url https://download.pytorch.org/whl/rocm$ROCM"
    assert len(found(install, keys="env: {ROCM: 7.0}")) == 1


@pytest.mark.parametrize(
    ("arguments", "severity"),
    [
        ("numpy<2", "error"),
        ("triton>=3.4", "warning"),
        ("--upgrade triton>=3.4", "warning"),
        ("flash-attn>=2.7", "warning"),
        ("pandas>=2", "note"),
        ("pandas==1.5.3\npip install pandas>=2", "warning"),
        ("--upgrade pandas>=2", "note"),
    ],
)
def test_harm_of_a_lost_bound(arguments, severity):
    assert [finding.severity for finding in found(f"pip install {arguments}")] == [severity]


def test_parentheses_for_braces():
    (finding,) = found("MAX_JOBS=$(MAX_JOBS) " + BUILD, keys="env: {MAX_JOBS: 4}")
    assert [edit.text for edit in finding.fix.edits] == ["${MAX_JOBS}"]
    assert found("JOBS=$(CUDA_PROBE)") == []
    assert found("echo '$(MAX_JOBS)' > Makefile", keys="env: {MAX_JOBS: 4}") == []


def test_text_that_is_pasted_into_a_command_is_expanded_there():
    keys = "env:\n  CMAKE_ARGS: -DCMAKE_CXX_COMPILER=$(which g++)"
    assert found("cmake -B build ${{ env.CMAKE_ARGS }}", keys=keys) == []


@pytest.mark.parametrize(
    ("before", "count"),
    [
        ("cuda_archs=80", 1),
        ("true", 0),
        ("cuda_archs=80\nCUDA_ARCHS=86", 0),
        ('cuda_archs=80\ntest -n "$CUDA_ARCHS" || exit 0', 0),
    ],
)
def test_list_extended_from_its_namesake(before, count):
    script = f'{before}\ncuda_archs="$CUDA_ARCHS;90"\ncmake -DARCHS=$cuda_archs .'
    assert len(findings(script, rule="setting-mangled")) == count


def test_text_that_only_looks_like_a_slip():
    assert found("python sweep.py gpu_targets=0 1") == []
    assert found('[ -n "$CUDA" ] && echo set # not [ "$CUDA" = 11]; as before') == []


def test_number_that_nothing_is_known_to_read():
    (finding,) = found("pytest", keys="env: {PY_LABEL: 3.10}")
    assert finding.severity == "note"


def test_semicolon_between_options_is_no_fusion():
    assert found(f'{BUILD} -C cmake.args="-DGGML_CUDA=ON;-DGGML_NATIVE=OFF"') == []


def test_a_bound_is_mended_without_its_local_version():
    [finding] = findings(job("pip install torch>=2.0.0+cu118", on=NVIDIA), rule="setting-mangled")
    assert edits(finding) == [("torch>=2.0.0+cu118", '"torch>=2.0.0"')]


def test_the_advice_inside_double_quotes_has_single_ones():
    step = 'docker run --gpus all ours bash -c "pip install triton>=3.4"'
    [finding] = findings(job(step, on=NVIDIA), rule="setting-mangled")
    assert finding.suggestion == "write 'triton>=3.4'"
