"""wheel-unavailable: torch's releases and the indexes that have them."""

from __future__ import annotations

from cilint.facts import torch, torch_indexes
from cilint.facts.torch_indexes import backend_of_flavour
from cilint.model.events.packages import (
    PackageInstall,
    Request,
    TorchChoice,
)
from cilint.model.finding import Fix, Report, Severity
from cilint.model.machine import Backend, System
from cilint.model.value import Value
from cilint.model.version import Version, dotted
from cilint.readings.torch_installs import (
    conflicts,
    exact,
    pytorch_indexes,
    torch_needed_by,
)
from cilint.rules import Reports
from cilint.rules.packages._advice import (
    adding,
    flavour_in,
    stops,
    wanted_torch,
)
from cilint.rules.packages._torch_pythons import index_predates_python, not_for_python
from cilint.source.text import Edit, Span


def missing_torch(install: PackageInstall) -> Reports:
    choice = install.torch
    if not choice or choice.is_met:
        return
    if bad := [found for url in choice.indexes.urls if (found := _bad_index(install, choice, url))]:
        yield from bad
        return
    if any(conflicts(install)):
        return
    request = _deciding_request(install)
    if request and (report := _not_for_macos(install, choice, request)):
        yield report
    elif request and request.pin:
        found = not_for_python(install, choice, request) or _not_on_index(install, choice, request)
        yield from [found] if found else ()
    elif too_old := list(index_predates_python(install, choice)):
        yield from too_old
    elif request and choice.package is None:
        yield from _none_in_range(install, choice, request)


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


def _not_for_macos(install: PackageInstall, choice: TorchChoice, request: Request) -> Report | None:
    is_for_gpu = backend_of_flavour(request.local or "") not in (None, Backend.CPU)
    if install.machine.system is not System.MACOS or not is_for_gpu:
        return None
    message = f"there is no +{request.local} build of {request.name} for macOS"
    remedy = f"drop +{request.local} on macOS"
    return _no_wheel(install, choice, request, message, remedy, is_sure=True)


def _none_in_range(install: PackageInstall, choice: TorchChoice, request: Request) -> Reports:
    index = next((index for _, index in pytorch_indexes(choice.indexes)), None)
    python = install.python.version if install.python else None
    if choice.indexes.urls and not (index and choice.indexes.only):
        return
    where = [f" on the {index.flavour} index"] if index else []
    where += [f" for Python {dotted(python)}"] if python else []
    if where:
        message = f"there is no torch{request.specifier}{''.join(where)}"
        remedy = "change the range, the index or the Python, or exclude this combination"
        yield _no_wheel(install, choice, request, message, remedy, is_sure=choice.sure)


def _bad_index(install: PackageInstall, choice: TorchChoice, url: Value) -> Report | None:
    index, indexes = torch_indexes.parse_index(url.text), choice.indexes
    if not index or not url.known:
        return None
    if torch_indexes.is_flat_page(url.text) and url not in indexes.links:
        message, at = "this is a flat page of links, not an index", url
        remedy = "give it with --find-links, or name the index of one toolkit"
    elif torch_indexes.index_exists(index.flavour) is False:
        message, at = (
            f"PyTorch has never had a {index.flavour} index",
            flavour_in(url, index.flavour),
        )
        remedy = _other_indexes(choice.request.pin, index.flavour)
    else:
        return None
    is_alone = indexes.only is url
    return Report(
        Severity.ERROR if is_alone and choice.sure else Severity.WARNING,
        message,
        at=at,
        event=install,
        related=[(install, "the install")],
        consequence=stops(install, "torch") if is_alone else "torch will come from another index",
        suggestion=remedy,
    )


def _other_indexes(version: Version | None, flavour: str) -> str:
    # The newest releases in the facts do not have all their indexes listed.
    release = torch.find_release(version) or torch.releases()[-3]
    same = [
        one for one in release.indexes if backend_of_flavour(one) is backend_of_flavour(flavour)
    ]
    return f"use an index that has this torch, such as {' or '.join(same) or 'cpu'}"


def _not_on_index(install: PackageInstall, choice: TorchChoice, request: Request) -> Report | None:
    version = exact(request)
    release = torch.find_release(version)
    if choice.package or not release or not any(map(request.admits, release.patches)):
        return None
    if request.local and torch_indexes.on_index(version, request.local) is not False:
        return _index_not_searched(install, choice, request, request.local)
    flavour = request.local or next((i.flavour for _, i in pytorch_indexes(choice.indexes)), None)
    if not flavour or torch_indexes.on_index(version, flavour) is not False:
        return None
    message = f"{wanted_torch(request)} was not published for {flavour}"
    remedy = f"{_other_indexes(version, flavour)}, or exclude the pair"
    return _no_wheel(install, choice, request, message, remedy, is_sure=choice.sure)


def _index_not_searched(
    install: PackageInstall, choice: TorchChoice, request: Request, local: str
) -> Report | None:
    """A version such as +cu124 exists, but only on its own index."""
    if not (choice.sure or install.machine.container or install.machine.labels):
        return None  # a script whose caller is unknown
    if request.constraint and not choice.sure:
        return None  # it holds on to the build that the image came with
    option, fix = f"--extra-index-url {torch_indexes.url_of(local)}", None
    if not any(index.flavour == local for _, index in pytorch_indexes(choice.indexes)):
        remedy, fix = f"add {option}", _adding_index(install, request, option)
    elif choice.indexes.first_match:
        remedy = "name that index first among the extra ones, since uv stays with the first"
    else:
        return None
    message = f"no index that is searched has the +{local} build of {request.name}"
    is_sure = choice.sure and install.scene.lacks(f"{install.installer.upper()}_EXTRA_INDEX_URL")
    return _no_wheel(install, choice, request, message, remedy, is_sure=is_sure)._replace(fix=fix)


def _no_wheel(
    install: PackageInstall,
    choice: TorchChoice,
    request: Request,
    message: str,
    remedy: str,
    *,
    is_sure: bool,
) -> Report:
    indexes = (flavour_in(url, index.flavour) for url, index in pytorch_indexes(choice.indexes))
    assumption = "" if is_sure else ", unless the machine has it already or names another index"
    return Report(
        Severity.ERROR if is_sure else Severity.WARNING,
        message,
        at=request.value.search(r"[0-9].*") or request.value,
        event=install,
        label="no such wheel",
        related=[*((one, "the index") for one in indexes), (install, "the install")],
        consequence=stops(install, request.value) + assumption,
        suggestion=remedy,
    )


def _adding_index(install: PackageInstall, request: Request, option: str) -> Fix | None:
    """On a line of its own in a file of requirements, and otherwise to the command."""
    written = request.value.literal_span
    if written and request.is_listed:
        return Fix((Edit(Span(written.file, written.start, written.start), f"{option}\n"),), False)
    return adding(install.verb, option) if written and not request.indirect else None
