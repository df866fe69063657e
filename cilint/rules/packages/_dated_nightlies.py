"""nightly-pin: a pin on the nightly of one day."""

from __future__ import annotations

import re

from cilint.facts import torch_indexes
from cilint.model.events.packages import PackageInstall
from cilint.model.finding import Report, Severity
from cilint.model.value import Value
from cilint.rules import Reports

_DATED = re.compile(r"[0-9][0-9.]*\.dev20[0-9]{6}")


def dated_pins(install: PackageInstall) -> Reports:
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
            is_addressed = request.location or install.locked
            may_last = is_addressed or is_elsewhere or _is_among_the_last(index, date)
            is_sure = not (may_last or has_fallback(install)) and request.name in added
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


def has_fallback(install: PackageInstall) -> bool:
    """A function that is handed the command only tries it again."""
    return install.probed and install.span not in install.site.callers


def _is_among_the_last(url: Value, date: Value) -> bool:
    """An ended channel goes on listing its last wheel."""
    index = torch_indexes.parse_index(url.text)
    month = torch_indexes.nightly_end(index.flavour) if index else None
    return month is not None and date.text.partition("dev")[2] >= month.replace("-", "")
