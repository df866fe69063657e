from __future__ import annotations

import re

from cilint.facts import devices, runners
from cilint.model.events.base import Verdict
from cilint.model.events.runs import Run
from cilint.model.finding import Place, Report, Severity
from cilint.model.machine import Backend
from cilint.model.trace import Trace
from cilint.readings import gpu_work
from cilint.rules import Reports, rule

_MAKES_PROCESSORS = re.compile(r"(?i)\b(amd|intel|arc)\b")


@rule(
    summary="One vendor's GPU tool is run on another vendor's machine",
    why="""
        Steps and scripts that were written for NVIDIA often call `nvidia-smi`. Once an AMD or
        Intel leg shares them, the command is not found and the job ends before its tests.

        Left alone: calls whose failure does not fail the job, such as `|| true`, and calls that
        `command -v` or a condition keeps from that leg.
    """,
    example="""
        === .github/workflows/amd.yml
         on: push
         jobs:
           test:
             runs-on: [self-hosted, mi300]
             timeout-minutes: 30
             steps:
        -      - run: nvidia-smi
        +      - run: rocm-smi
               - run: pytest tests
    """,
    sources=["the CI scripts of public repositories that test on several vendors' GPUs"],
)
def check(trace: Trace) -> Reports:
    for run in () if trace.leg.tolerated else trace.all(Run):
        if not gpu_work.queries_device(run) or run.failure.verdict is not Verdict.FAILS:
            continue
        backend, evidence = _hardware(trace, run)
        is_tolerated = run.site.step and run.site.step.tolerated
        if backend is None or run.vendor in (None, backend) or is_tolerated:
            continue
        # AMD's and Intel's tools come with their toolkits, and may not mind a lack of devices.
        if run.vendor is not Backend.CUDA and run.vendor in trace.backends:
            continue
        vendor = devices.vendors()[backend]
        yield Report(
            Severity.ERROR,
            f"{run.program} is run on a leg with an {vendor.maker} GPU",
            at=run,
            event=run,
            label="another vendor's tool",
            related=[(evidence, f"this leg is for {backend.label}")],
            consequence="the command will fail, and the job with it",
            suggestion=f"call {vendor.tools[0]} on this leg, or test for it with command -v",
            subject=run.program,
        )


def _label_is_plain(run: Run) -> bool:
    """In `[amd, gpu]` the maker may be the processor's."""
    labels = tuple(label.text for label in run.machine.labels)
    rest = tuple(_MAKES_PROCESSORS.sub("", label) for label in labels)
    gpu = runners.describe(rest).gpu
    return rest == labels or bool(gpu and gpu.backend)


def _has_software_for(trace: Trace, backend: Backend) -> bool:
    return trace.backends.get(backend) not in (None, trace.machine.label_span)


def _hardware(trace: Trace, run: Run) -> tuple[Backend | None, Place]:
    """By the runner's label, or else by a vendor's image that nothing contradicts."""
    gpu, container = run.machine.gpu, run.machine.container
    if gpu and gpu.backend and (_label_is_plain(run) or _has_software_for(trace, gpu.backend)):
        return gpu.backend, run.machine.label_span
    if container and (container.option("gpus") or container.option("runtime")):
        return None, None  # NVIDIA's runtime puts its tool into any image
    if container and container.image.family and not run.machine.lacks_gpu:
        held = {toolkit.backend for toolkit in container.image.contents.toolkits}
        if held == {trace.backend}:
            return trace.backend, container.reference
    return None, None
