"""Faults of containers, runs, settings and set-up, by routes that the cases do not take."""

import pytest

from harness import findings, state_of

SHAPES = {
    "container-without-gpu": """
        === .buildkite/pipeline.yml
         steps:
           - agents: {queue: mi300}
             command: bash ci/in-docker.sh pytest kernels
        === ci/in-docker.sh
        -devices=(--device /dev/dri)
        +devices=(--device /dev/dri --device /dev/kfd)
         exec docker run "${devices[@]}" rocm/pytorch:latest "$@"
    """,
    "container-group": """
        === Makefile
         check:
        -\tdocker run --device /dev/kfd --group-add render ubuntu:22.04 rocminfo
        +\tdocker run --device /dev/kfd --group-add 109 ubuntu:22.04 rocminfo
        === .gitlab-ci.yml
         check:
           tags: [mi300]
           script: [make check]
    """,
    "container-memory-limit": """
        === ci/ranks.sh
        -start() { podman run -d --name ranks --gpus all trainer sleep 1h; }
        +start() { podman run -d --name ranks --ipc host --gpus all trainer sleep 1h; }
         start
         podman exec ranks deepspeed --num_gpus 4 train.py
    """,
    "image-invalid": """
        === .gitlab-ci.yml
         variables:
        -  FLAVOUR: cudnn9-devel
        +  FLAVOUR: cudnn-devel
         compile:
           image: nvidia/cuda:12.6.3-$FLAVOUR-ubuntu22.04
           script: [nvcc -arch=sm_90 a.cu]
    """,
    "wrong-vendor-tool": """
        === .gitlab-ci.yml
         default:
        -  before_script: [nvidia-smi]
        +  before_script: [nvidia-smi || rocm-smi]
         check:
           tags: [mi300]
           script: [pytest]
    """,
    "visible-devices": """
        === ci/cards.env
        -export CUDA_VISIBLE_DEVICES=6
        +export CUDA_VISIBLE_DEVICES=6,7
        === .gitlab-ci.yml
         ranks:
           tags: [h100]
           script: [. ci/cards.env, python -m torch.distributed.run --nproc_per_node=2 train.py]
    """,
    "gpu-failure-masked": """
        === Makefile
         check:
        -\tctest --test-dir build; echo finished
        +\tctest --test-dir build && echo finished
        === .buildkite/pipeline.yml
         steps:
           - agents: {queue: h100}
             command: make check
    """,
    "setting-lost": """
        === .gitlab-ci.yml
         compile:
           image: nvidia/cuda:12.8.1-devel-ubuntu24.04
           script:
        -    - sh ci/flags.sh
        +    - . ci/flags.sh
             - nvcc -arch=sm_90 a.cu
        === ci/flags.sh
         export NVCC_APPEND_FLAGS=-lineinfo
    """,
    "setting-mangled": """
        === .buildkite/pipeline.yml
         steps:
           - agents: {queue: mi300}
        -    command: cmake -B build -DGPU_TARGETS=gfx90a;gfx942
        +    command: cmake -B build "-DGPU_TARGETS=gfx90a;gfx942"
    """,
    "dead-condition": """
        === Dockerfile
         FROM rocm/dev-ubuntu-22.04:6.4
         ARG ROCM
        -RUN if [ "$ROCM" = 6.4 ]; then touch /new; fi
        +RUN if [ "$ROCM" = rocm6.4 ]; then touch /new; fi
        === .gitlab-ci.yml
         picture:
           script: [docker build --build-arg ROCM=rocm6.4 .]
    """,
    "vendor-repository": """
        === Dockerfile
         FROM ubuntu:22.04
         ARG REPO=https://developer.download.nvidia.com/compute/cuda/repos/ubuntu2204/x86_64
        -RUN apt-key adv --fetch-keys $REPO/7fa2af80.pub
        +RUN apt-key adv --fetch-keys $REPO/3bf863cc.pub
         RUN echo "deb $REPO/ /" > /etc/apt/sources.list.d/cuda.list
    """,
    "oneapi-environment": """
        === Dockerfile
         FROM ubuntu:24.04
        -SHELL ["bash", "-euc"]
        +SHELL ["bash", "-ec"]
         RUN apt-get install -y intel-oneapi-compiler-dpcpp-cpp
         RUN . /opt/intel/oneapi/setvars.sh && icpx -fsycl a.cpp
    """,
}


@pytest.mark.parametrize("rule", SHAPES)
def test_broken_and_mended(rule):
    assert findings(state_of(SHAPES[rule], "broken"), rule=rule)
    assert findings(state_of(SHAPES[rule], "mended"), rule=rule) == []
