from __future__ import annotations

from cilint.facts import torch_indexes
from cilint.model.events.runs import Run
from cilint.model.finding import Report, Severity
from cilint.model.machine import Backend
from cilint.model.trace import Trace
from cilint.readings.kept_torch import KeptTorch, kept_torches
from cilint.readings.torch_purpose import (
    builds_gpu_extension,
    has_other_gpu_code,
    has_unread_code,
    is_asked_for_gpu,
    is_launched_on_gpu,
)
from cilint.rules import Reports, rule
from cilint.rules._edits import adding
from cilint.rules.packages._advice import fitting_flavour
from cilint.rules.packages._passed_over import passed_over
from cilint.rules.packages._replaced import replaced
from cilint.rules.packages._wrong_torch import assumption_of, consequence_of, severity_of, source_of


@rule(
    summary="The torch that ends up installed is for another backend",
    why="""
        PyPI's torch is built for CUDA on Linux and for the CPU on Windows. It installs and imports
        on any machine, so tests that skip without a GPU pass without running.

        It arrives in three ways. No index is named. Or PyTorch's index is only an extra one: pip
        takes the highest version of all indexes, so PyPI wins once that index has fallen behind,
        and any release wins over a nightly without `--pre`. uv instead takes the first index that
        has the name, and searches extra ones first. Or a later install, or the sync that `uv run`
        starts with, replaces the right torch.

        It is a note where PyPI's build is for the CUDA major of the job's toolkit, or for that of
        the index in a job that compiles nothing, and where a list of requirements brings torch to a
        job that only makes reports.

        A torch that is chosen for the CPU is taken as meant, unless a command that names the
        GPU, such as `pytest -m gpu`, has no other GPU code to run, or inline Python stops the job
        unless torch finds a GPU.

        Left alone: pins such as `+cu126`, requirements that are already met, a torch that is
        replaced before it is used or lies in an environment that does no GPU work, and PyPI's
        torch where another framework or the job's own GPU code may do that work. So is an index
        that is passed over in a job that only lints.
    """,
    example="""
        === Dockerfile
         FROM rocm/dev-ubuntu-24.04:6.4.1
         RUN python3 -m venv /opt/env
        -RUN /opt/env/bin/pip install torch --extra-index-url https://download.pytorch.org/whl/rocm6.4
        +RUN /opt/env/bin/pip install torch --index-url https://download.pytorch.org/whl/rocm6.4
    """,
    sources=[
        "https://github.com/pytorch/pytorch/issues/51213",
        "https://github.com/index-tts/index-tts/pull/758",
        "pip 26.3.1 and uv 0.13.15, run against local indexes",
    ],
)
def check(trace: Trace) -> Reports:
    for kept in kept_torches(trace):
        if found := passed_over(trace, kept) or replaced(trace, kept) or _misfit(trace, kept):
            yield found


def _misfit(trace: Trace, kept: KeptTorch) -> Report | None:
    install, package, need, request = kept.install, kept.package, kept.need, kept.choice.request
    if not need or need.backend is kept.backend:
        return None
    is_named = request.name == "torch" and not request.indirect
    if not (
        kept.choice.sure or package.index_url or (is_named and (request.pin or _lacks_torch(kept)))
    ):
        return None  # the machine's own torch may meet the request
    if _may_serve_on_cpu(trace, kept):
        return None
    if not kept.user and (not is_named or (need.backend is Backend.XPU and request.is_listed)):
        return None  # it may serve only tools that run on the CPU
    label = need.backend.label
    flavour = fitting_flavour(need.backend, need.toolkit, package.version)
    index = torch_indexes.url_of(flavour) if flavour else f"PyTorch's {label} index"
    option = f"--index-url {index}"
    is_guess = flavour and not need.toolkit and need.backend is not Backend.XPU
    or_other = f", or that of the machine's {label}" if is_guess else ""
    is_alone = not package.index_url and install.requests == (request,) and request.name == "torch"
    severity = (
        Severity.WARNING if _is_chosen_for_cpu(kept) or request.indirect else severity_of(kept)
    )
    return Report(
        Severity.NOTE if request.is_listed and _only_handles_data(trace, kept) else severity,
        f"this {label} job gets {source_of(kept)}",
        at=package.index_url or request.value,
        event=install,
        label=f"not for {label}",
        related=[
            (need.origin, f"the job is for {label}"),
            (install, "the install"),
            (kept.user, "used here"),
        ],
        consequence=consequence_of(kept) + assumption_of(kept),
        suggestion=f"install torch first, with {option}{or_other}",
        fix=adding(install.verb, option) if flavour and is_alone else None,
    )


def _only_handles_data(trace: Trace, kept: KeptTorch) -> bool:
    """A job that makes reports installs the project's whole list of requirements."""
    return not kept.user and any(run.only_handles_data for run in trace.after(kept.install, Run))


def _lacks_torch(kept: KeptTorch) -> bool:
    """Intel's toolkit images hold much that is not listed, but a torch only where that is."""
    need, container = kept.need, kept.install.machine.container
    return bool(
        need and container and need.backend is Backend.XPU and need.origin is container.reference
    )


def _is_chosen_for_cpu(kept: KeptTorch) -> bool:
    return kept.backend is Backend.CPU and bool(kept.package.index_url or kept.choice.request.local)


def _may_serve_on_cpu(trace: Trace, kept: KeptTorch) -> bool:
    """A choice of the CPU stands, whatever else the job does, unless torch is sent to the GPU."""
    if kept.is_checked or is_launched_on_gpu(kept):
        return False
    if _is_chosen_for_cpu(kept):
        return not is_asked_for_gpu(kept) or has_other_gpu_code(trace) or has_unread_code(trace)
    if builds_gpu_extension(trace, kept):
        return False
    if kept.backend is Backend.CPU and (not kept.is_used_on_gpu or has_unread_code(trace)):
        return True
    return not kept.package.index_url and has_other_gpu_code(trace)
