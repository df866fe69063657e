"""CUDA toolkits: the targets and host compilers that each accepts. None is unknown.

A target may be spelt `sm_90a`, `compute_90a`, `90a` or `9.0a`. Whether a spelling suits its
consumer is not judged here.
"""

from __future__ import annotations

import re
from functools import cache
from typing import Any, Literal, NamedTuple

from cilint.facts.release_ranges import covered_series, in_range, optional_release, release
from cilint.facts.tables import table
from cilint.model.version import Version

HostCompiler = Literal["gcc", "clang", "msvc"]

_TARGET = re.compile(r"(?:sm_|compute_)?([1-9][0-9]?)\.?([0-9])([a-z]?)")
_MSVC_MAJOR = 19  # cl.exe 19.44 is toolset 14.44 and _MSC_VER 1944
_MSVC_TOOLSET_MAJOR = 14


class Target(NamedTuple):
    number: int  # 90
    suffix: str = ""  # "a": this GPU alone; "f": its family

    @property
    def major(self) -> int:
        return self.number // 10

    @property
    def name(self) -> str:
        return f"sm_{self.number}{self.suffix}"


def parse_target(text: str) -> Target | None:
    found = _TARGET.fullmatch(text)
    return Target(int(found[1] + found[2]), found[3]) if found else None


def releases() -> tuple[Version, ...]:
    """Every major and minor in the facts, oldest first."""
    return tuple(_releases())


def targets(toolkit: Version) -> tuple[str, ...] | None:
    """The `sm_` names that a toolkit compiles for, lowest first."""
    if toolkit[:2] not in _releases():
        return None
    return tuple(t.name for t, row in sorted(_targets().items()) if in_range(toolkit, row))


def accepts(toolkit: Version | None, target: str) -> bool | None:
    """Whether nvcc compiles for `target`. Of an unknown toolkit: False if none ever did."""
    series = covered_series(toolkit, table("cuda")["newest"])
    if series is None:
        return False if ever_existed(target) is False else None
    if parse_target(target) is None:
        return None
    if series in _releases():
        row = _target_row(target)
        return bool(row) and in_range(series, row)
    first = first_release(target)
    return False if first and series < first else None


def ever_existed(target: str) -> bool | None:
    parsed = parse_target(target)
    if parsed in _targets():
        return True
    return False if parsed and parsed.number < table("cuda")["open_from"] else None


def first_release(target: str) -> Version | None:
    """None for an unknown target, and for one that is older than the facts."""
    return optional_release(_target_row(target).get("since"))


def last_release(target: str) -> Version | None:
    """None for an unknown target, and for one that the newest toolkit still has."""
    return optional_release(_target_row(target).get("until"))


def default_target(toolkit: Version) -> str | None:
    """What nvcc builds when it is given no target, or `native` and no GPU."""
    default: str | None = _releases().get(toolkit[:2], {}).get("default")
    return default


def default_targets(toolkit: Version | None) -> set[str | None]:
    """That of this release, or if it is not known, those of every release."""
    return set(map(default_target, [toolkit] if toolkit else _releases()))


def runs_on(target: str, gpu: str, *, ptx: bool = False) -> bool | None:
    """Whether machine code for `target` (or its PTX, which the driver compiles) runs on `gpu`."""
    code, card = parse_target(target), parse_target(gpu)
    if code is None or card is None or code not in _targets():
        return None
    if code.number == card.number:
        return True
    if {code.number, card.number} & set(table("cuda")["compatibility"]["renumbered"]):
        # That GPU left its family, so only the plain rule for PTX is sure to hold.
        return True if ptx and not code.suffix and code.number < card.number else None
    if code.suffix == "a" or code.number > card.number:
        return False
    return code.major == card.major or (ptx and not code.suffix)


def host_limit(toolkit: Version, compiler: HostCompiler) -> Version | None:
    """The newest host compiler that a toolkit accepts: (13,) for gcc, (19, 39) for MSVC."""
    limit = _releases().get(toolkit[:2], {}).get(compiler)
    if limit is None:
        return None
    return divmod(limit[1], 100) if compiler == "msvc" else (limit,)


def accepts_host(toolkit: Version, compiler: HostCompiler, version: Version) -> bool | None:
    """MSVC's version is that of cl.exe (19.44) or of its toolset (14.44)."""
    limit = _releases().get(toolkit[:2], {}).get(compiler)
    if limit is None or not version:
        return None
    if compiler != "msvc":
        return bool(version[0] <= limit)
    if len(version) < 2 or version[0] not in (_MSVC_MAJOR, _MSVC_TOOLSET_MAJOR):
        return None
    return bool(limit[0] <= _MSVC_MAJOR * 100 + version[1] <= limit[1])


def msvc_toolset(compiler: Version) -> Version:
    """The number by which Visual Studio's installer and vcvars know that cl.exe."""
    return (_MSVC_TOOLSET_MAJOR, *compiler[1:2])


def first_release_for_host(compiler: HostCompiler, version: Version) -> Version | None:
    return next((each for each in _releases() if accepts_host(each, compiler, version)), None)


@cache
def _releases() -> dict[Version, dict[str, Any]]:
    return {release(row["version"]): row for row in table("cuda")["releases"]}


@cache
def _targets() -> dict[Target, dict[str, Any]]:
    rows = table("cuda")["targets"]
    return {target: row for row in rows for name in row["names"] if (target := parse_target(name))}


def _target_row(target: str) -> dict[str, Any]:
    parsed = parse_target(target)
    return _targets().get(parsed, {}) if parsed else {}
