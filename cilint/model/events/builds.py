"""Builds of a project, and single calls of a compiler."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from cilint.model.events.base import Event, Work, event
from cilint.model.machine import Backend
from cilint.model.project import CMakeProject, PythonProject, Recipe
from cilint.model.setting import Setting
from cilint.model.value import Value
from cilint.model.version import Version
from cilint.source.text import Span


class Project(NamedTuple):
    known: str | None = None  # its name in the facts
    name: str | None = None
    version: Version | None = None
    origin: Value | None = None  # the clone, requirement or hint that tells which it is
    pin: Value | None = None  # the tag, commit or requirement that fixes its version
    root: str | None = None  # the absolute path of its checkout
    inside: str = ""  # the folder of that checkout that is built
    own: bool = False  # its folder is one of this repository's
    edited: bool = False  # the job patches its build files first
    guessed: bool = False  # from hints alone
    unreleased: bool = False  # the version is that of its own files, which may be ahead of it
    python: PythonProject | None = None  # where its files are there to read
    cmake: CMakeProject | None = None


class Logging(NamedTuple):
    """How an installer that hides the compiler's output by default was asked to log."""

    verb: Value  # the word after which an option can go, such as `install`
    streams: bool | None  # None if an unknown word or configuration may ask for it
    quiet: tuple[Value, ...] = ()  # the options that lower it


class CpuFallback(NamedTuple):
    """Why a project that can use the GPU is built without, although nobody chose that."""

    backend: Backend  # whose toolkit is there
    switch: str | None = None  # the NAME=VALUE that would bring the GPU part in
    is_define: bool = False
    probes: bool = False  # a visible GPU would too
    span: Span | None = None  # where the project's own files decide it


@event
class Build(Work):
    """A project is configured, compiled or both. For CMake these are two events."""

    project: Project
    frontend: str  # pip, uv, build, setup.py, cmake, make, ninja
    location: Value | None = None  # the word that names its folder or URL, where that may be wrong
    configures: bool = True
    compiles: bool = True
    native: bool | None = None  # whether anything is compiled
    gpu: bool | None = None  # whether GPU code, or a GPU compiler, is
    backend: Backend | None = None  # CPU for an explicit choice
    backend_origin: Setting | Value | None = None
    cpu_fallback: CpuFallback | None = None
    target_flags: tuple[Value, ...] = ()  # that its own files give the compiler; may have holes
    defines: Mapping[str, Setting]  # -D, from the command line, CMAKE_ARGS, presets and the cache
    own_defines: tuple[Setting, ...] = ()  # from pyproject.toml; `defines` overrule them
    defines_known: bool = True  # False if an unknown word may hold more
    generator: Value | None = None
    toolset: Value | None = None  # of the generator; unknown if a preset may name one
    recipe: Recipe | None = None  # of the repository's own Makefile
    goals: tuple[str, ...] = ()  # the targets of Make or CMake that it names
    load_limit: Value | None = None  # make's -l
    jobs: Value | None = None  # what follows -j or --parallel; empty for a bare one
    isolated: bool = False
    logging: Logging | None = None  # None for a frontend that always streams
    arguments: tuple[Value, ...] = ()  # for the build backend: config settings, setup.py's own
    first_configure: Build | None = None  # of the same build folder, if this is not it

    @property
    def is_python(self) -> bool:
        """Whether Python's packaging drives it, and no native build tool is called directly."""
        return self.frontend not in ("cmake", "make", "ninja")

    def flag(self, name: str) -> Setting | None:
        """A setting that may come as `-D` or as a variable."""
        return self.defines.get(name) or self.scene.setting(name)

    def lacks(self, name: str) -> bool:
        """Whether one of the project's own switches is sure to be set in neither way."""
        undefined = self.defines_known and name not in self.defines
        return undefined and self.scene.lacks(name, own_switch=True)


@event
class Compile(Work):
    compiler: Value
    family: str  # nvcc, hipcc, gcc, clang, icpx
    backend: Backend | None
    options: Mapping[str, tuple[Value, ...]]  # by one spelling each; a switch holds its own text
    inputs: tuple[Value, ...]
    links: bool
    known: bool  # False if an unknown word, or a file of options, may hold more
    probed: bool = False  # it is the condition of an `if`, or the like


@event
class SwapAdded(Event):
    """Swap space of an unknown size was switched on."""
