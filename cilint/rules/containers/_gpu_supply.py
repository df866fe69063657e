"""How a container may come by its GPUs: from its options, or from the runner."""

from __future__ import annotations

import re

from cilint.facts import devices
from cilint.model.events.base import Verdict
from cilint.model.events.runs import Run
from cilint.model.machine import Backend
from cilint.model.scene import Opens
from cilint.model.setting import Scope
from cilint.model.value import is_known
from cilint.readings import gpu_work
from cilint.rules.containers._started import Started

_SPECIAL_OPTIONS = ("hooks-dir", "device-cgroup-rule")


def lacking_options(start: Started, backend: Backend) -> str:
    nodes, given = devices.vendors()[backend].nodes, start.texts("device")
    if not nodes:
        return "" if start.has("gpus") else "--gpus all"
    lacking = [node for node in nodes if not any(one.startswith(node) for one in given)]
    return "" if start.has("privileged") else " ".join(f"--device {node}" for node in lacking)


def may_get_them_otherwise(start: Started, run: Run, backend: Backend) -> bool:
    if start.texts("env-file") and run.scene.gap(Opens.VARIABLES):
        return True
    passed = [one.name for one in run.scene.exported() if one.scope is Scope.CONTAINER]
    said = " ".join((*start.texts("device", "env", "volume"), *passed))
    if re.search(devices.vendors()[backend].other_ways, said):
        return True
    runtimes = set(start.texts("runtime")) - (set() if backend is Backend.CUDA else {"nvidia"})
    is_special = bool(runtimes) or any(name in start.container.options for name in _SPECIAL_OPTIONS)
    return is_special or not all(map(is_known, start.texts("device")))


def runner_may_supply(start: Started, run: Run, backend: Backend) -> bool:
    """Whether there is a sign that the host is no stock Docker host."""
    return _may_be_a_pod(start, run) or _counts_on_the_runner(start, backend)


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
