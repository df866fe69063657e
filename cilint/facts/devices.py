"""How programs and containers reach each vendor's GPUs, drivers and runtimes."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from cilint.facts.tables import fields, table
from cilint.model.machine import Backend
from cilint.model.version import Version, dotted, parse_version


class Vendor(NamedTuple):
    maker: str
    tools: Sequence[str]  # those that need the driver
    masks: Sequence[str]  # the variables that hide GPUs from a process
    nodes: Sequence[str]  # what a container needs as --device; none if it needs --gpus
    other_ways: str  # a pattern for options that hand the GPUs over otherwise
    group: str | None = None  # that owns the nodes
    collectives_mount: str | None = None


class SharedMemory(NamedTuple):
    default_mb: int
    off_switch: str


class DockerDaemon(NamedTuple):
    settings: str  # the path of its configuration
    defaults: str  # how the keys start that apply to every container


class CudaDriver(NamedTuple):
    library: str
    runtime: str
    runtime_suffixes: Mapping[str, str]  # by CUDA major
    link_names: Sequence[str]
    stubs: str  # a pattern for the folder
    compat: str


@cache
def vendors() -> dict[Backend, Vendor]:
    rows = table("devices")["vendors"]
    return {Backend(row["backend"]): Vendor(**fields(row, "backend")) for row in rows}


def needs_driver(program: str) -> bool:
    return any(program in vendor.tools for vendor in vendors().values())


def masks() -> list[str]:
    return [name for vendor in vendors().values() for name in vendor.masks]


def shared_memory() -> SharedMemory:
    return SharedMemory(**fields(table("devices")["shared_memory"]))


def docker_daemon() -> DockerDaemon:
    return DockerDaemon(**fields(table("devices")["docker_daemon"]))


@cache
def cuda_driver() -> CudaDriver:
    return CudaDriver(**fields(table("devices")["cuda_driver"]))


def sets_up_oneapi(path: str) -> bool:
    return bool(re.search(table("devices")["oneapi"]["scripts"], path))


def oneapi_unset_read() -> str:
    """A variable that oneAPI's scripts expand without a default."""
    return str(table("devices")["oneapi"]["unset_read"])


def oneapi_root() -> str:
    """A variable that Intel's images, which start with oneAPI set up, have."""
    return str(table("devices")["oneapi"]["root"])


def oneapi_of_wheel(torch: Version) -> Version | None:
    """The oneAPI release whose runtime this XPU wheel brings."""
    return parse_version(table("devices")["oneapi"]["wheel_runtimes"].get(dotted(torch[:2]), ""))
