"""Python packages that are tied to a backend or a CUDA major. None is unknown."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from cilint.facts.release_ranges import in_range, release
from cilint.facts.tables import table
from cilint.model.machine import Backend
from cilint.model.version import Version


class Tie(NamedTuple):
    backend: Backend
    cuda_major: int | None = None
    spelt_out: bool = False  # the name or extra gives the major; else it is PyPI's default build
    may_differ: bool = False  # another major than the job's does no harm
    own_runtime: bool = False  # it installs the CUDA libraries that it needs
    is_runtime: bool = False  # it is such libraries, and loads beside any toolkit
    overwrites_since: Version | None = None  # the files of its builds for other majors


def tie_of(name: str, extras: Iterable[str] = (), version: Version | None = None) -> Tie | None:
    return _tie(_normalised(name), tuple(sorted(map(_normalised, extras))), version)


def backend_of_package(name: str, extras: Iterable[str] = ()) -> Backend | None:
    """torch is not among these: its index or local version tells its backend."""
    tie = tie_of(name, extras)
    return tie.backend if tie else None


def is_framework(name: str) -> bool:
    """Whether it can do a job's GPU work without torch."""
    return bool(re.match(table("cuda_packages")["kinds"]["frameworks"], name))


def needs_one_major(name: str) -> bool:
    """Whether it loads the libraries of a CUDA major that its name does not tell."""
    return bool(re.match(table("cuda_packages")["kinds"]["one_major"], name))


def asks_for_runtime(extras: Iterable[str]) -> bool:
    return any(
        _normalised(one) in table("cuda_packages")["kinds"]["runtime_extras"] for one in extras
    )


def stub_replacement(name: str) -> str | None:
    """The real package, if `name` is one of NVIDIA's placeholders."""
    stubs, name = table("cuda_packages")["stubs"], _normalised(name)
    real = name.removesuffix(stubs["suffix"])
    return real if real != name and real in stubs["names"] else None


def name_for_major(name: str, cuda_major: int) -> str | None:
    """What a package that spells out its major is called for another. It may not exist."""
    tie = tie_of(name)
    if tie is None or not tie.spelt_out:
        return None
    renamed = re.sub(r"(?<=-cuda)[0-9]{2}[0-9x]$", f"{cuda_major}x", _normalised(name))
    renamed = re.sub(r"(-cu(?:da)?)[0-9]{2}\b", rf"\g<1>{cuda_major}", renamed)
    return stub_replacement(renamed) or renamed


def newest_release(name: str, python: Version | None = None) -> Version | None:
    """Of a package whose extras are listed, or whose CUDA major goes by its release."""
    for each in table("cuda_packages")["packages"] if python else ():
        span = [release(one) for one in each.get("newest_for_python", ())]
        if span and each["name"] == _normalised(name) and span[0] <= (python or ()) <= span[1]:
            return release(each["until"])
    row = table("cuda_packages")["extras"].get(_normalised(name))
    return release(row["until"]) if row else None


def has_extra(name: str, version: Version, extra: str) -> bool | None:
    """Whether an exact release has a GPU extra. pip only warns of one that is missing."""
    row = table("cuda_packages")["extras"].get(_normalised(name))
    spans = row["spans"].get(_normalised(extra)) if row else None
    if spans is None or len(version) < 3 or not in_range(version, row):
        return None
    return any(
        release(first) <= version and all(version < release(end) for end in ends)
        for first, *ends in spans
    )


def _normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


@cache
def _tie(name: str, extras: tuple[str, ...], version: Version | None) -> Tie | None:
    for row in table("cuda_packages")["packages"]:
        found = re.fullmatch(row["name"], name)
        if found and "extra" in row:
            found = next(filter(None, (re.fullmatch(row["extra"], e) for e in extras)), None)
        if not found:
            continue
        if "since" in row and not (version and len(version) > 1 and in_range(version, row)):
            continue
        return Tie(
            Backend(row["backend"]),
            int(found[1]) if found.lastindex else row.get("major"),
            bool(found.lastindex),
            row.get("may_differ", False),
            row.get("own_runtime", False),
            row.get("is_runtime", False),
            release(row["overwrites_since"]) if "overwrites_since" in row else None,
        )
    return None
