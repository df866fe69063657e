"""Linkers, and the names of the options and settings that choose one."""

from __future__ import annotations

import re
from functools import cache
from typing import NamedTuple

from cilint.facts.tables import fields, table

GNU_LD = "GNU ld"
LLD = "lld"


class Linker(NamedTuple):
    name: str
    option: str  # what follows -fuse-ld=
    cmake_type: str
    package: str
    pattern: str


class Options(NamedTuple):
    use: str
    path: str
    lto: str
    no_lto: str
    thin_lto: str  # clang's only
    fat: list[str]  # with these, LTO objects hold machine code too
    nvcc_pass: str
    nvcc_forwards: list[str]  # without their dash


class Variables(NamedTuple):
    compile: list[str]
    link: str
    compilers: list[str]
    linker: str
    search: str
    wrapper: str  # what `mold -run` sets for its command


class CMakeNames(NamedTuple):
    compile: str  # a pattern
    link: str  # a pattern, whose group is the kind of target
    compilers: list[str]
    linker: str
    linker_type: str
    lto: list[str]
    named_linker: str  # LLVM's: its value is put after -fuse-ld=
    build_type: str
    debug_types: list[str]
    link_pool: str
    jobs: str
    tool_targets: str  # how the names of LLVM's small build tools end
    forwarded_by: list[str]  # projects whose Python build makes a -D of each CMAKE_* variable


@cache
def options() -> Options:
    return Options(**fields(table("linkers")["options"]))


@cache
def variables() -> Variables:
    return Variables(**fields(table("linkers")["variables"]))


@cache
def cmake() -> CMakeNames:
    return CMakeNames(**fields(table("linkers")["cmake"]))


@cache
def named_in(text: str) -> Linker | None:
    """The linker that a program's name, a path or an option's value stands for."""
    for row in table("linkers")["linkers"]:
        if re.search(row["pattern"], text.lower()):
            return Linker(**fields(row))
    return None


@cache
def driver_family(compiler: str) -> str | None:
    """gcc, clang, rocm or msvc, by a compiler's name or path."""
    rows = table("linkers")["drivers"]
    return next((row["family"] for row in rows if re.search(row["pattern"], compiler[-200:])), None)
