from __future__ import annotations

from collections.abc import Iterator

from cilint.facts import devices
from cilint.facts import vendor_repositories as repositories
from cilint.model.events.base import Event
from cilint.model.events.packages import SystemInstall
from cilint.model.events.runs import Run
from cilint.model.events.settings import ActionUsed
from cilint.model.finding import Fix, Report, Severity
from cilint.model.machine import Backend
from cilint.model.trace import Survey, Trace
from cilint.model.value import Value
from cilint.readings.mentions import leg_mentions
from cilint.rules import Reports, survey_rule
from cilint.rules.setup import _nvidia, _rocm_pin
from cilint.source.text import Edit


@survey_rule(
    summary="A vendor's package repository or setup action is used wrongly",
    why="""
        These fail before anything is compiled:

        - NVIDIA's retired signing key, or a toolkit older than the first in the distribution's
          repository.
        - AMD's apt repository without its pin. Ubuntu's own `rocminfo` and `rocm-cmake` have
          higher version numbers, and win.
        - A release of the CUDA setup action that predates the toolkit it is asked for.

        It is an error where the machine is known, and a warning where it may hold a key, a pin or
        a repository of its own. The retired key is a note where the job is not seen to add the
        repository, since it still signs local installers.

        A kernel driver on a hosted runner is a warning: there is no GPU to drive, and its build
        against the runner's kernel takes minutes and can fail. NVIDIA's is a note where it may be
        there for `libcuda`: the job names that library, or builds an image.
    """,
    example="""
        === .github/workflows/compile.yml
         on: push
         jobs:
           compile:
             runs-on: ubuntu-24.04
             steps:
        -      - uses: Jimver/cuda-toolkit@v0.2.19
        +      - uses: Jimver/cuda-toolkit@v0.2.23
                 with: {cuda: "12.8.0", method: network}
    """,
    sources=[
        "https://github.com/pytorch/FBGEMM/commit/5f1b8df0ae",
        "https://github.com/pytorch/FBGEMM/commit/51ea00e576",
        "https://github.com/ROCm/rocm-install-on-linux/issues/583",
        "https://github.com/Jimver/cuda-toolkit/issues/375",
    ],
)
def check(survey: Survey) -> Iterator[tuple[Trace, Report]]:
    # Setting a vendor's repository up is GPU work, whatever else the leg shows.
    return ((trace, report) for trace in survey.traces for report in _check_leg(survey, trace))


def _check_leg(survey: Survey, trace: Trace) -> Reports:
    addresses = list(_nvidia.addresses(trace))
    yield from _nvidia.bad_files(addresses)
    yield from _nvidia.lacking_toolkits(trace, addresses)
    for action in trace.all(ActionUsed):
        if action.role == "cuda":
            yield from _nvidia.setup_action(action)
    yield from _rocm_pin.unpinned(trace)
    if trace.machine.runner.hosted:
        yield from _drivers(survey, trace)


def _drivers(survey: Survey, trace: Trace) -> Reports:
    for run in trace.all(Run):
        words = [word.text for word in run.words]
        is_installer = run.program == "amdgpu-install" and all(map(str.isascii, words))
        if is_installer and repositories.amdgpu_install_builds_driver(words):
            flag, span = repositories.amdgpu_install_no_driver_flag(), run.words[0].literal_span
            yield _driver(run, run.words[0], f"add {flag}", span and Edit(span.after, f" {flag}"))
    installs = [one for one in trace.all(SystemInstall) if one.manager in ("apt", "dnf")]
    names = [(install, name) for install in installs for name in install.names]
    for install, name in names:
        backend = repositories.driver_of_package(name.text)
        if not backend:
            continue
        report = _driver(install, name, *_without_driver(name))
        if backend is Backend.CUDA and _may_need_library(survey, trace, install):
            consequence = "unless the job needs the driver's library, it is of no use there"
            report = report._replace(severity=Severity.NOTE, consequence=consequence, fix=None)
        yield report


def _may_need_library(survey: Survey, trace: Trace, install: SystemInstall) -> bool:
    container = install.machine.container
    library = devices.cuda_driver().library.removesuffix(".1")
    return bool(container and container.kind == "build") or leg_mentions(survey, trace, [library])


def _without_driver(name: Value) -> tuple[str, Edit | None]:
    """Not every repository has the toolkit under a name without a release."""
    if name.text == "cuda":
        return "install cuda-toolkit-X-Y for the release you need, which has no driver", None
    if stem := name.search(r"^cuda(?=-[0-9])"):
        toolkit, span = name.text.replace("cuda", "cuda-toolkit", 1), stem.literal_span
        return f"add -toolkit to the name: {toolkit} has no driver", span and Edit(
            span.after, "-toolkit"
        )
    return f"drop {name}, and install only the libraries that the job needs", None


def _driver(event: Event, word: Value, suggestion: str, edit: Edit | None) -> Report:
    return Report(
        Severity.WARNING,
        f"{word} installs a kernel driver on a runner that has no GPU",
        at=word,
        event=event,
        label="includes the driver",
        related=[(event.machine.label_span, "a hosted runner")],
        consequence="the driver is of no use there, and costs time and disk"
        + ("" if event.machine.container else "; its build against the kernel can fail"),
        suggestion=suggestion,
        subject="driver",
        fix=edit and Fix((edit,), safe=False),
    )
