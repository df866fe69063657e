"""wheel-unavailable: which of the reasons keeps an install from its torch."""

from __future__ import annotations

from cilint.model.events.packages import PackageInstall, Request
from cilint.model.version import dotted
from cilint.readings.torch_installs import conflicts, torch_needed_by
from cilint.rules import Reports
from cilint.rules.packages._torch_builds import none_in_range, not_for_macos, not_on_index
from cilint.rules.packages._torch_indexes import bad_index
from cilint.rules.packages._torch_pythons import index_predates_python, not_for_python


def missing_torch(install: PackageInstall) -> Reports:
    choice = install.torch
    if not choice or choice.is_met:
        return
    if bad := [found for url in choice.indexes.urls if (found := bad_index(install, choice, url))]:
        yield from bad
        return
    if any(conflicts(install)):
        return
    request = _deciding_request(install)
    if request and (report := not_for_macos(install, choice, request)):
        yield report
    elif request and request.pin:
        found = not_for_python(install, choice, request) or not_on_index(install, choice, request)
        yield from [found] if found else ()
    elif too_old := list(index_predates_python(install, choice)):
        yield from too_old
    elif request and choice.package is None:
        yield from none_in_range(install, choice, request)


def _deciding_request(install: PackageInstall) -> Request | None:
    """A pin of torch, a pin of torchvision or torchaudio as that of its torch, or a range."""
    sure = [one for one in install.requests if not one.conditional]
    own = [one for one in sure if one.name == "torch"]
    if any(one.location for one in own):
        return None
    implied = (
        one._replace(pin=need, specifier=f"=={dotted(need)}")
        for one in sure
        if install.dependencies and not one.constraint and not one.location
        if (need := torch_needed_by(one))
    )
    ranked = [*(one for one in own if one.pin), *implied, *(one for one in own if one.specifier)]
    return ranked[0] if ranked else None
