from __future__ import annotations

from cilint.facts import devices
from cilint.model.events.builds import Build
from cilint.model.events.runs import ProfileSourced, Run
from cilint.model.finding import Fix, Report, Severity
from cilint.model.machine import Backend
from cilint.model.trace import Trace
from cilint.model.version import dotted, version_in
from cilint.readings import gpu_work
from cilint.rules import Reports, rule
from cilint.source.text import Edit


@rule(
    summary="oneAPI's setvars.sh is sourced where it breaks the job",
    why="""
        oneAPI's set-up scripts expand variables that may be unset, so under `set -u` they end
        the shell. It is an error where the variable is sure to be unset.

        PyTorch's XPU wheels bring their own SYCL runtime. Sourcing another oneAPI release puts
        its libraries first, and `import torch` fails on a missing symbol version. It is a note
        where that step compiles too, and the wheel's release is not known.

        Left alone: a torch that is built from source, and the release that the wheel brings.
    """,
    example="""
        === ci/sycl.sh
         set -euo pipefail
        +set +u
         source /opt/intel/oneapi/setvars.sh
        +set -u
         icpx -fsycl -o app app.cpp
    """,
    sources=[
        "https://github.com/BLAST-WarpX/warpx/pull/2663",
        "https://github.com/intel/intel-extension-for-pytorch/issues/850",
        "https://github.com/pytorch/pytorch/issues/149953",
    ],
)
def check(trace: Trace) -> Reports:
    for sourced in trace.all(ProfileSourced):
        if not devices.sets_up_oneapi(sourced.path.text):
            continue
        variable = devices.oneapi_unset_read()
        # Intel's images start with all of it set.
        is_set_up = any(map(sourced.scene.settings, (variable, devices.oneapi_root())))
        if sourced.nounset and not (is_set_up and sourced.machine.container):
            yield Report(
                Severity.ERROR if sourced.scene.lacks(variable) else Severity.WARNING,
                "oneAPI's set-up script is sourced under set -u",
                at=sourced,
                event=sourced,
                label="it reads variables that may be unset",
                consequence=f"where {variable} is unset, the shell stops, even before an || true",
                suggestion="put set +u before it, and set -u after",
                subject="nounset",
                on_any_leg=True,
                fix=_relax(sourced),
            )
        yield from _over_wheel(trace, sourced)


def _relax(sourced: ProfileSourced) -> Fix | None:
    span = sourced.span
    stands_alone = span.file.line(span.line).strip() == span.text
    if not stands_alone or span.text.split()[0] not in ("source", "."):
        return None
    return Fix((Edit(span.before, "set +u; "), Edit(span.after, "; set -u")), safe=True)


def _over_wheel(trace: Trace, sourced: ProfileSourced) -> Reports:
    """Only the rest of the same script is sure to see what was sourced."""
    toolkit = sourced.scene.toolkit(Backend.XPU)
    release = version_in(sourced.path.search(r"/(20[0-9]{2}\.[0-9]+)", 1))
    release = release or (toolkit.version if toolkit else None)
    callers = sourced.site.callers
    for run in trace.after(sourced, Run):
        if run.site.step is not sourced.site.step or run.site.callers[: len(callers)] != callers:
            return
        if run.machine.container is not sourced.machine.container or run.machine.lacks_gpu:
            return
        torch = run.scene.package("torch")
        if not torch or torch.flavour != "xpu" or torch.from_source or not _is_python(run):
            continue
        container = run.machine.container
        is_the_images = container and torch.origin and torch.origin.text == container.reference.text
        own = devices.oneapi_of_wheel(torch.version) if torch.version else None
        if (
            is_the_images
            or not gpu_work.uses_gpu(trace, run)
            or (release and own in (None, release[:2]))
        ):
            continue
        which = f"oneAPI {dotted(release[:2])}" if release else "oneAPI"
        builds = (one for one in trace.before(run, Build) if one.site.step is sourced.site.step)
        is_needed = not own and any(one.native is not False for one in builds)
        yield Report(
            Severity.NOTE if is_needed else Severity.WARNING,
            f"{which} is put before the runtime that the XPU torch wheel brings",
            at=sourced,
            event=run,
            label="the wheel does not need this",
            related=[
                (torch.origin, f"it brings oneAPI {dotted(own)}" if own else "it brings its own"),
                (run, "torch is loaded here"),
                (sourced, "sourced here"),
            ],
            consequence="if the releases differ, import torch fails on a missing symbol version",
            suggestion="source it only in the steps that compile SYCL code",
            subject="wheel",
        )
        return


def _is_python(run: Run) -> bool:
    return any(word.text.endswith((".py", "pytest", "unittest", "torchrun")) for word in run.words)
