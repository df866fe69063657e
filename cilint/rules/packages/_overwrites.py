"""package-mismatch: a distribution is installed over the files of one that came with torch."""

from __future__ import annotations

from cilint.facts import cuda_packages, torch
from cilint.model.events.packages import PackageInstall, Request
from cilint.model.finding import Report, Severity
from cilint.model.machine import Backend, System
from cilint.model.trace import Trace
from cilint.readings.torch_installs import backend_of, package_after, toolkit_of
from cilint.rules.packages._advice import renaming


def second_triton(install: PackageInstall, request: Request) -> Report | None:
    if request.name != "triton" or request.location or install.reinstalls(request.name):
        return None
    if install.upgrade and install.requests == (request,):
        return None  # a call of its own for a newer Triton replaces torch's on purpose
    package = package_after(install, "torch")
    comes_with_torch = package in install.installed and install.dependencies
    if install.indexes.urls and not comes_with_torch:
        return None  # a vendor's index may have its own build under this name
    present = package if comes_with_torch else install.scene.package("triton")
    backend = backend_of(present)
    if not present or not backend or backend not in (Backend.ROCM, Backend.XPU):
        return None
    return Report(
        Severity.WARNING,
        f"triton is installed over the Triton that came with torch for {backend.label}",
        at=request.value,
        event=install,
        label="a second distribution of the same module",
        related=[(present.origin, "this brings its own Triton"), (install, "the install")],
        consequence="torch will load a mixture of both, not the Triton that it was built for",
        suggestion="leave triton out on this leg, or uninstall the other distribution first",
    )


def two_tritons(trace: Trace, install: PackageInstall, request: Request) -> Report | None:
    """Two of Triton's distributions are both asked for, one perhaps by way of a vendor's torch."""
    package = package_after(install, "torch") if request.name == "torch" else None
    is_vendors = install.dependencies and backend_of(package) in (Backend.ROCM, Backend.XPU)
    if install.reinstalls(request.name) or request.location:
        return None
    if not is_vendors and request.name not in torch.triton_names():
        return None
    earlier = _triton_asked_before(trace, install, request)
    if not earlier or earlier.name == request.name or (is_vendors and earlier.name != "triton"):
        return None
    name = "this torch's Triton" if is_vendors else request.name
    is_knowing = earlier in install.requests and not (earlier.is_listed or earlier.indirect)
    return Report(
        Severity.NOTE if is_knowing else Severity.WARNING,
        f"{name} is installed over {earlier.name}",
        at=request.value,
        event=install,
        label="a second distribution of the same module",
        related=[(earlier.value, "the first"), (install, "the install")],
        consequence="if their releases differ, the triton module will be a mixture of both",
        suggestion=f"leave one out, or uninstall {earlier.name} first",
    )


def _triton_asked_before(trace: Trace, install: PackageInstall, request: Request) -> Request | None:
    """By name, in this call or as what put the Triton there that the environment still has."""
    own = install.requests[: install.requests.index(request)]
    alike = (one for one in own if one.name in torch.triton_names() and request.name != "torch")
    if found := next((one for one in alike if not one.conditional and not one.constraint), None):
        return found
    present = install.scene.package("triton")
    asked = (one for before in trace.before(install, PackageInstall) for one in before.requests)
    if not present or present.from_source or present.index_url:
        return None
    return next((r for r in asked if r.value is present.origin and r.name == "triton"), None)


def over_torchs_own(trace: Trace, install: PackageInstall, request: Request) -> Report | None:
    """cuDNN or NCCL for another CUDA major than that of torch's wheel."""
    name, package = request.name or "", package_after(install, "torch")
    tie, toolkit = cuda_packages.tie_of(name), toolkit_of(package)
    if not tie or not tie.overwrites_since or install.machine.system is not System.LINUX:
        return None
    is_wheel = any(package in one.installed for one in trace.all(PackageInstall))
    if not package or not toolkit or not is_wheel or toolkit[0] == tie.cuda_major:
        return None
    fitting = cuda_packages.name_for_major(name, toolkit[0]) or ""
    theirs = cuda_packages.tie_of(fitting)
    is_old = request.is_capped and (request.pin or ()) < tie.overwrites_since
    if is_old or not (theirs and theirs.overwrites_since):
        return None  # the two have folders of their own
    later = (one.name for each in trace.after(install, PackageInstall) for one in each.installed)
    if not {fitting, "torch"}.isdisjoint(later):
        return None
    return Report(
        Severity.WARNING,
        f"{name} is installed over the {fitting} that torch brings",
        at=request.value,
        event=install,
        label=f"for CUDA {tie.cuda_major}",
        related=[
            (package.index_url or package.origin, "the job's torch"),
            (install, "the install"),
        ],
        consequence=f"both install the same files, so torch for CUDA {toolkit[0]} may load a build "
        f"for CUDA {tie.cuda_major}",
        suggestion=f"install {fitting} on this leg, or leave it to torch",
        fix=renaming(request, fitting),
    )
