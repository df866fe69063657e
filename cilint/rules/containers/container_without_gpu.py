from __future__ import annotations

import re

from cilint.facts import cuda_packages, devices, torch_indexes
from cilint.model.events.base import Verdict
from cilint.model.events.builds import Build, Compile
from cilint.model.events.packages import PackageInstall
from cilint.model.events.runs import Run
from cilint.model.finding import Report, Severity
from cilint.model.machine import Backend
from cilint.model.scene import Opens
from cilint.model.setting import Scope
from cilint.model.trace import Trace
from cilint.model.value import is_known
from cilint.readings import gpu_work
from cilint.readings.gpu_intent import says_cpu
from cilint.readings.paths import one_is_certain
from cilint.rules import Reports, rule
from cilint.rules.containers._started import Started, started

_SPECIAL_OPTIONS = ("hooks-dir", "device-cgroup-rule")


@rule(
    summary="A container that runs GPU work is not given the GPUs",
    why="""
        A container sees no GPU unless it is given one: `--gpus` for NVIDIA, `/dev/kfd` with
        `/dev/dri` for AMD, and `/dev/dri` for Intel, whose collectives also read
        `/dev/dri/by-path`. Without them GPU tests fail, or skip and leave the job green.

        The rule assumes a stock Docker host. If your runners hand their GPUs to every container,
        say so in the configuration. It is a note for a job container that asks for no device on a
        runner without the `self-hosted` label, since a runner group or scale set often does that.
        So it is where a container counts on getting them: it picks its card with `nvidia-smi`, or
        runs that tool unguarded in the project's own image.

        Left alone: work that only compiles, tests in a bare toolkit image where no GPU code is
        built or installed, `--privileged` on AMD or Intel, `--runtime`, CDI devices,
        and GitLab and Kubernetes runners.
    """,
    example="""
        === .github/workflows/amd.yml
         on: push
         jobs:
           test:
             runs-on: [self-hosted, mi300]
             timeout-minutes: 30
             container:
               image: rocm/pytorch:latest
        -      options: --device /dev/dri
        +      options: --device /dev/dri --device /dev/kfd
             steps:
               - run: pytest tests
    """,
    sources=[
        "https://github.com/pytorch/test-infra/pull/4432",
        "https://github.com/ROCm/rocm-install-on-linux, docs/how-to/docker.rst",
        "https://github.com/uxlfoundation/oneCCL/issues/121",
    ],
)
def check(trace: Trace) -> Reports:
    for start in () if trace.machine.runner.cpu_only else started(trace):
        needs = ((run, _backend_needed(trace, start, run)) for run in start.runs)
        unmet = {run: _unreached(trace, start, run, backend) for run, backend in needs if backend}
        if report := next(filter(None, unmet.values()), None):
            yield report._replace(on_any_leg=one_is_certain(run for run in unmet if unmet[run]))


def _backend_needed(trace: Trace, start: Started, run: Run) -> Backend | None:
    gpu = run.machine.gpu
    if gpu_work.queries_device(run):
        is_theirs = not gpu or gpu.backend in (None, run.vendor)
        return run.vendor if is_theirs and run.failure.verdict is Verdict.FAILS else None
    if not gpu_work.uses_gpu(trace, run):
        return None
    is_for_cpu = says_cpu(f"{trace.leg.job} {run.site.step.name if run.site.step else ''}")
    is_named = gpu_work.names_gpu(run) and bool(gpu or not is_for_cpu)
    is_offered = any(re.match(r"/dev/(kfd|dri)", text) for text in start.texts("device"))
    is_meant = is_named or is_offered or start.has("gpus")
    if not is_meant and (not gpu or is_for_cpu or not _has_gpu_code(trace, start, run)):
        return None
    if gpu and gpu.backend:
        return gpu.backend
    installed = _installed_backends(run)
    return installed.pop() if len(installed) == 1 else trace.backend


def _has_gpu_code(trace: Trace, start: Started, run: Run) -> bool:
    """A toolkit alone is none: its image also serves jobs for the CPU or for OpenCL."""
    if start.container.image.family is None:
        return True  # the project's own image
    if not _installed_backends(run):
        return False
    if run.scene.package("torch") or any(one.backend for one in trace.before(run, Compile)):
        return True
    requests = (one for install in trace.before(run, PackageInstall) for one in install.requests)
    return any(build.gpu for build in trace.before(run, Build)) or any(
        cuda_packages.backend_of_package(one.name, one.extras) for one in requests if one.name
    )


def _installed_backends(run: Run) -> set[Backend]:
    torch = run.scene.package("torch")
    flavour = torch_indexes.backend_of_flavour(torch.flavour) if torch and torch.flavour else None
    if flavour:
        return {flavour} - {Backend.CPU}
    return {toolkit.backend for toolkit in run.scene.toolkits()}


def _unreached(trace: Trace, start: Started, run: Run, backend: Backend) -> Report | None:
    vendor = devices.vendors()[backend]
    if _may_get_them_otherwise(start, run, backend):
        return None
    if needed := _lacking_options(start, backend):
        message = f"the container is not given the {vendor.maker} GPUs"
        consequence = "on a stock Docker host it finds no device, so GPU work fails or is skipped"
    else:
        mount = vendor.collectives_mount
        if not mount or not gpu_work.is_distributed(trace, run) or start.has("privileged"):
            return None
        if start.may_mount(mount) or start.may_mount(vendor.nodes[0]):
            return None
        needed = f"-v {mount}:{mount}"
        message = f"the container lacks {mount}, which {vendor.maker}'s collectives read"
        consequence = 'several ranks will stop with "could not open device directory"'
    may_be_supplied = _may_be_a_pod(start, run) or _counts_on_the_runner(start, backend)
    return Report(
        Severity.NOTE if may_be_supplied else Severity.WARNING,
        message,
        at=start.place,
        event=run,
        label=f"no {needed}",
        related=[
            (run, "this needs a GPU"),
            (start.event, "started here"),
            (run.machine.gpu and run.machine.label_span, "the runner"),
        ],
        consequence=consequence,
        suggestion=start.suggest(needed),
        subject=backend,
        fix=start.fix(needed),
    )


def _may_be_a_pod(start: Started, run: Run) -> bool:
    """A runner group or scale set, whose job container asks nothing of Docker."""
    is_plain_host = any(label.text.lower() == "self-hosted" for label in run.machine.labels)
    return start.container.kind == "job" and not is_plain_host and not start.texts("device", "gpus")


def _counts_on_the_runner(start: Started, backend: Backend) -> bool:
    """A container that asks for no device, yet relies on the vendor's tool to find one."""
    # NVIDIA's runtime can be a host's default, and then serves `docker run` too.
    may_be_default = backend is Backend.CUDA and bool(start.event.machine.labels)
    if not (start.container.kind == "job" or may_be_default) or start.texts("device", "gpus"):
        return False
    masks = [
        str(mask.value)
        for run in start.runs
        for name in devices.masks()
        if (mask := run.scene.setting(name))
    ]
    # Beside a vendor's image the tool is often pasted in, and tells nothing of the machine.
    is_own_image = start.container.image.family is None
    return any(
        (is_own_image and run.failure.verdict is Verdict.FAILS)
        or any(run.program in mask for mask in masks)
        for run in start.runs
        if gpu_work.queries_device(run) and run.vendor is backend
    )


def _may_get_them_otherwise(start: Started, run: Run, backend: Backend) -> bool:
    if start.texts("env-file") and run.scene.gap(Opens.VARIABLES):
        return True
    passed = [one.name for one in run.scene.exported() if one.scope is Scope.CONTAINER]
    said = " ".join((*start.texts("device", "env", "volume"), *passed))
    if re.search(devices.vendors()[backend].other_ways, said):
        return True
    runtimes = set(start.texts("runtime")) - (set() if backend is Backend.CUDA else {"nvidia"})
    is_special = bool(runtimes) or any(name in start.container.options for name in _SPECIAL_OPTIONS)
    return is_special or not all(map(is_known, start.texts("device")))


def _lacking_options(start: Started, backend: Backend) -> str:
    nodes, given = devices.vendors()[backend].nodes, start.texts("device")
    if not nodes:
        return "" if start.has("gpus") else "--gpus all"
    lacking = [node for node in nodes if not any(one.startswith(node) for one in given)]
    return "" if start.has("privileged") else " ".join(f"--device {node}" for node in lacking)
