from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from cilint.facts import cuda, torch, torch_indexes
from cilint.model.events.packages import PackageInstall, Request
from cilint.model.finding import Report, Severity
from cilint.model.guard import is_certain
from cilint.model.machine import Backend, Gpu
from cilint.model.trace import Survey, Trace
from cilint.model.value import Value
from cilint.model.version import Version, dotted
from cilint.readings.kept_torch import is_replaced_unused
from cilint.readings.torch_installs import pytorch_indexes
from cilint.rules import Reports, survey_rule
from cilint.rules.packages._advice import flavour_in
from cilint.source.text import Span

_DATED = re.compile(r"[0-9][0-9.]*\.dev20[0-9]{6}")


class Use(NamedTuple):
    """An install from a channel that has ended."""

    trace: Trace
    install: PackageInstall
    name: str  # of what it takes from there
    flavour: str
    written: Value
    span: Span

    @property
    def may_be_harmless(self) -> bool:
        return _has_fallback(self.install) or is_replaced_unused(self.trace, self.install)


@survey_rule(
    summary="A nightly that will vanish, or a nightly channel that has ended",
    why="""
        PyTorch's nightly index lists a wheel for about two months. A pin on a date works until
        then, and afterwards the job fails, on release tags too. It is a note where the wheel may
        still be had: by its own address, from another index, or as the last of an ended channel.

        Each nightly channel ends when its toolkit leaves PyTorch's build matrix. A job that goes
        on using it gets a frozen torch or none, and no longer tests what is coming. A file gets
        one finding, which lists every place to edit. It is a note where the script handles a
        failure of the install, or replaces the torch before using it. Nightlies also end for a
        Python that the next release drops, which is a note.

        Left alone: dated versions from indexes that keep them, channels newer than the facts, a
        requirement that is met or capped, an ended channel that loses to another index, and
        Triton, which all channels share.
    """,
    example="""
        === Dockerfile
         FROM python:3.12
        -RUN pip install --pre torch --index-url https://download.pytorch.org/whl/nightly/cu121
        +RUN pip install --pre torch --index-url https://download.pytorch.org/whl/nightly/cu130
    """,
    sources=[
        "https://github.com/vllm-project/vllm/issues/12178",
        "https://github.com/pytorch/test-infra, s3_management and generate_binary_build_matrix.py",
        "https://github.com/pytorch/pytorch/pull/198233",
        "https://github.com/pytorch/pytorch/issues/146575",
        "https://github.com/pytorch/pytorch/issues/180398",
    ],
)
def check(survey: Survey) -> Iterator[tuple[Trace, Report]]:
    files: dict[str, list[Use]] = {}
    for trace in survey.gpu_traces:
        for install in trace.all(PackageInstall):
            if dated := next(iter(_dated(install)), None):
                yield trace, dated
                continue
            if dropped := _dropped_python(install):
                yield trace, dropped
            for use in _uses(trace, install):
                files.setdefault(use.span.path, []).append(use)
    for uses in files.values():
        report = _ended(sorted(uses, key=lambda use: (use.may_be_harmless, use.span.start)))
        yield from ((use.trace, report) for use in uses)


def _dated(install: PackageInstall) -> Reports:
    nightly = torch_indexes.url_of("", "nightly").rstrip("/")
    days = torch_indexes.nightly_kept_days()
    added = {package.name for package in install.installed}
    for request in install.requests:
        if request.constraint or not (request.location or request.specifier.startswith("==")):
            continue
        source = request.location or request.source
        urls = [source] if source else install.indexes.urls
        index = next((url for url in urls if url.text.startswith(nightly)), None)
        if index and (date := request.value.search(_DATED)):
            is_elsewhere = not all(torch_indexes.is_public(url.text) for url in urls)
            may_last = request.location or is_elsewhere or _is_among_the_last(index, date)
            is_sure = not (may_last or _has_fallback(install)) and request.name in added
            yield Report(
                Severity.WARNING if is_sure else Severity.NOTE,
                f"{request.name} is pinned to a nightly, which is listed for about {days} days",
                at=date,
                event=install,
                label="a dated nightly",
                related=[(index, "the nightly index"), (install, "the install")],
                consequence="the install will fail once the index drops it, if it has not yet"
                if is_sure
                else "nothing promises that this wheel can still be had after that",
                suggestion="pin a release, drop the date, or keep a copy of the wheel",
                on_any_leg=True,
            )


def _has_fallback(install: PackageInstall) -> bool:
    """A function that is handed the command only tries it again."""
    return install.probed and install.span not in install.site.callers


def _is_among_the_last(url: Value, date: Value) -> bool:
    """An ended channel goes on listing its last wheel."""
    index = torch_indexes.parse_index(url.text)
    month = torch_indexes.nightly_end(index.flavour) if index else None
    return month is not None and date.text.partition("dev")[2] >= month.replace("-", "")


def _dropped_python(install: PackageInstall) -> Report | None:
    """A channel that is still built, but no longer for this Python."""
    choice, python, lowest = install.torch, install.python, _lowest_python()
    if not (choice and python and python.version and python.origin) or python.version >= lowest:
        return None
    if choice.is_met or choice.request.specifier or install.probed or not choice.indexes.only:
        return None
    for url, index in pytorch_indexes(choice.indexes):
        if index.channel == "nightly" and torch_indexes.nightly_has_ended(index.flavour) is False:
            return Report(
                Severity.NOTE,
                f"PyTorch's nightlies are no longer built for Python {dotted(python.version)}",
                at=python.origin,
                event=install,
                label=f"nightlies need Python {dotted(lowest)} or later",
                related=[(url, "the nightly index"), (install, "the install")],
                consequence="the job will get a frozen torch or none, not what is coming",
                suggestion=f"use Python {dotted(lowest)} or later where torch is a nightly",
                subject="python",
            )
    return None


def _lowest_python() -> Version:
    return torch.releases()[-1].pythons[0]


def _uses(trace: Trace, install: PackageInstall) -> Iterator[Use]:
    """Only those that are sure to happen, since one finding stands for several."""
    request = _asks_for_newest(install)
    if not request or not is_certain(install.guard):
        return
    choice = install.torch if install.torch and not install.torch.is_met else None
    indexes = (choice or install).indexes
    nightlies = [pair for pair in pytorch_indexes(indexes) if pair[1].channel == "nightly"]
    if not all(torch_indexes.nightly_has_ended(index.flavour) for _, index in nightlies):
        return
    first = indexes.extra[0] if indexes.first_match and indexes.extra else None
    for url, index in nightlies:
        has_rival = bool(indexes.extra or indexes.links)
        wins = url is first if first else install.prereleases or not has_rival
        written = flavour_in(url, index.flavour)
        if wins and not written.assumed:
            name = "torch" if choice else request.name or ""
            yield Use(trace, install, name, index.flavour, written, written.span or install.span)


def _asks_for_newest(install: PackageInstall) -> Request | None:
    """For a package that each channel builds for itself, with no cap on it or on torch."""
    if any(one.name == "torch" and one.is_capped for one in install.requests):
        return None
    if install.torch and not install.torch.is_met:
        requests = [install.torch.request]
    else:
        added = {package.name for package in install.installed}
        own = filter(torch_indexes.is_built_for_each_nightly, added)
        requests = [one for name in sorted(own) for one in install.requests if one.name == name]
    return next((one for one in requests if not one.is_capped and not one.location), None)


def _ended(uses: list[Use]) -> Report:
    first, flavours = uses[0], sorted({use.flavour for use in uses})
    ended = "channels have ended" if flavours[1:] else "channel has ended"
    indexes = (first.install.torch or first.install).indexes
    instead = "none" if indexes.first_match or not indexes.extra else "another index's release"
    return Report(
        Severity.NOTE if first.may_be_harmless else Severity.WARNING,
        f"PyTorch's nightly {' and '.join(flavours)} {ended}",
        at=first.written,
        event=first.install,
        label=_since(first.flavour),
        related=[
            (first.install, "the install"),
            *((use.span, _since(use.flavour)) for use in uses),
        ],
        consequence=f"this install will get a frozen {first.name} or {instead}, not what is coming",
        suggestion=_advice(uses),
    )


def _advice(uses: list[Use]) -> str:
    first = uses[0]
    backends = dict.fromkeys(torch_indexes.backend_of_flavour(use.flavour) for use in uses)
    offered = (name for one in backends if one for name in torch_indexes.live_nightlies(one))
    live = ", ".join(name for name in offered if _serves(name, first.install.machine.gpu))
    if not live:
        return "use a release of torch, since no nightly is built for this GPU any more"
    what = "torch" if first.name == "torch" else f"{first.name}, torch"
    advice = f"move {what} and any toolkit that builds against it to a live channel ({live})"
    pythons = (use.install.python and use.install.python.version for use in uses)
    if any(python and python < _lowest_python() for python in pythons):
        advice += f", with Python {dotted(_lowest_python())} or later"
    if last := torch_indexes.newest_on_index(first.flavour):
        advice += f"; or take torch {dotted(last)} from {torch_indexes.url_of(first.flavour)}"
    return advice


def _serves(flavour: str, gpu: Gpu | None) -> bool:
    """Whether its CUDA may still have the GPU's architecture."""
    is_cuda = torch_indexes.backend_of_flavour(flavour) is Backend.CUDA
    last = cuda.last_release(gpu.target) if is_cuda and gpu and gpu.target else None
    return not last or (torch_indexes.toolkit_of_flavour(flavour) or ()) <= last


def _since(flavour: str) -> str:
    month = torch_indexes.nightly_end(flavour)
    return f"left the build matrix in {month}" if month else "no longer built"
