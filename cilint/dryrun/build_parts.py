"""Works out for which backend a build is, and which of its parts it compiles."""

from __future__ import annotations

from functools import partial

from cilint.facts import flag_patterns, projects, torch_indexes
from cilint.facts.flag_values import plain_meaning
from cilint.facts.local import flag_table
from cilint.facts.projects import KnownProject
from cilint.model.events.builds import Build, CpuFallback
from cilint.model.gate import Environment, holds
from cilint.model.machine import Backend
from cilint.model.project import CMakeProject, PythonProject
from cilint.model.setting import Scope, Setting
from cilint.model.value import Value

Choice = tuple[Backend | None, Setting | Value | None]
Parts = tuple[bool | None, bool | None]  # whether anything is compiled, and whether GPU code is

_FOR_CUDA = r"^\$<\$<COMPILE_LANGUAGE:CUDA>:(.*)>$"


def describe(build: Build, environment: Environment) -> None:
    known = projects.by_name(build.project.known or "")
    build.backend, build.backend_origin = backend_of(build)
    parts = _known_parts(build, known) if known else _own_parts(build, environment)
    build.native, build.gpu = parts
    if build.backend and build.backend is not Backend.CPU:
        build.cpu_fallback = _fallback(build, build.backend, known, environment)
    if build.cpu_fallback and build.project.edited:
        build.cpu_fallback, build.gpu = None, None
    elif build.cpu_fallback:
        build.gpu = False
    if build.gpu and not build.project.edited:
        build.target_flags = _target_flags(build, environment)


def backend_of(build: Build) -> Choice:
    table = flag_table()
    chosen: dict[Backend, Setting] = {}
    hinted: dict[Backend, Setting] = {}
    refused: dict[Backend, Setting] = {}
    for setting in _settings(build):
        if backend := table.selected_backend(setting.name, setting.text):
            (hinted if _only_hints(build, setting) else chosen)[backend] = setting
        elif backend := table.deselected_backend(setting.name, setting.text):
            refused[backend] = setting
    if chosen:
        return _the_one(chosen)
    backend, origin = _by_surroundings(build, refused)
    if backend in hinted:
        return backend, hinted[backend]
    return _the_one(hinted) if hinted and backend is None else (backend, origin)


def _settings(build: Build) -> list[Setting]:
    exported = build.scene.exported()
    given = [one for one in exported if one.scope is not Scope.MACHINE and not one.guard]
    return [*given, *build.defines.values()]


def _the_one(chosen: dict[Backend, Setting]) -> Choice:
    gpus = [item for item in chosen.items() if item[0] is not Backend.CPU] or list(chosen.items())
    return gpus[0] if len(gpus) == 1 else (None, None)


def _only_hints(build: Build, setting: Setting) -> bool:
    """Whether a switch may be set for another backend than it names, or for another project."""
    if flag_patterns.is_shared_switch(setting.name):
        return True
    known = projects.by_name(build.project.known or "")
    if known is None or setting.scope is Scope.DEFINE:
        return False
    rows = flag_table().find(setting.name)
    return bool(rows) and not any(known.reads(row.owner) for row in rows)


def _by_surroundings(build: Build, refused: dict[Backend, Setting]) -> Choice:
    scene, project = build.scene, build.project
    if project.cmake and len(project.cmake.backends) == 1:
        return next(iter(project.cmake.backends)), None
    torch = scene.package("torch")
    known = projects.by_name(project.known or "")
    extends_torch = any(one and one.torch_extension for one in (project.python, known))
    if extends_torch and torch and torch.flavour and not build.isolated:
        backend = torch_indexes.backend_of_flavour(torch.flavour)
        return (Backend.CPU, refused[backend]) if backend in refused else (backend, torch.origin)
    present = {kit.backend: kit.origin for kit in scene.toolkits()}
    if not present and (gpu := scene.machine.gpu) and gpu.backend:
        present = {gpu.backend: Value.of(gpu.label, scene.machine.label_span)}
    left = [backend for backend in present if backend not in refused]
    if len(left) == 1:
        return left[0], present[left[0]]
    if not left and (present or Backend.CUDA in refused):
        return Backend.CPU, next(iter(refused.values()))
    return None, None


def _known_parts(build: Build, known: KnownProject) -> Parts:
    settings = [*build.scene.exported(), *build.defines.values()]
    off = [one for one in settings if known.is_native_off(one.name, one.text)]
    if off:
        return (None, None) if off[0].guard else (False, False)
    if not all(_is_told(build, name) for name, _ in known.native_off):
        return None, None
    if known.native_needs_torch and build.isolated:
        return None, None
    if known.native_needs:
        words = [*map(str, settings), *(word.text for word in build.arguments)]
        if not any(map(known.is_native_on, (*words, build.project.inside))):
            return None, None
    if known.gpu_compiler or any(known.makes_gpu_compiler(one.name, one.text) for one in settings):
        return True, True
    if known.gpu_compiler_with or build.backend is None:
        # CMake in the root of such a tree may build a library for the CPU, beside the extension.
        is_extension = known.torch_extension and build.is_python
        return True, True if is_extension and not known.force_gpu else None
    if known.gpu_switches and not isinstance(build.backend_origin, Setting):
        return True, None
    return True, build.backend is not Backend.CPU


def _is_told(build: Build, name: str) -> bool:
    settings = build.scene.settings(name)
    if settings:
        return all(setting.value.known for setting in settings)
    return build.scene.lacks(name, own_switch=True)


def _own_parts(build: Build, environment: Environment) -> Parts:
    python, cmake = build.project.python, build.project.cmake
    if cmake:
        is_open = cmake.possible_backends or not cmake.complete
        return True, True if cmake.backends else None if is_open else False
    if python and build.frontend != "cmake":
        visible = _sees_gpu(build)
        native = python.native and python.builds_native(environment, visible)
        gpu = python.gpu and python.builds_gpu(environment, visible)
        return native, False if build.backend is Backend.CPU else gpu
    is_cmake = not build.is_python
    chosen = isinstance(build.backend_origin, Setting)
    return is_cmake or None, build.backend is not Backend.CPU if chosen else None


def _sees_gpu(build: Build) -> bool | None:
    return False if build.machine.lacks_gpu else True if build.machine.gpu else None


def _target_flags(build: Build, environment: Environment) -> tuple[Value, ...]:
    python, cmake = build.project.python, build.project.cmake
    if cmake:
        return _of_cuda_targets(cmake)
    if not python or not python.torch_extension or not build.is_python:
        return ()
    return tuple(
        flag.value if given else Value.unknown("a flag of setup.py")
        for flag in python.target_flags
        if (given := holds(flag.gate, environment, _sees_gpu(build))) is not False
    )


def _of_cuda_targets(cmake: CMakeProject) -> tuple[Value, ...]:
    language = cmake.language("CUDA")
    if not cmake.complete:
        return ()
    flags: list[Value] = []
    for target in cmake.targets:
        if not (target.certain and any(source.certain for source in target.gpu_sources)):
            continue
        if target.nvcc_flags is not None:
            flags += [target.nvcc_flags] if target.nvcc_flags.text else []
        elif language and language.certain:
            flags += [target.cuda_flags] if target.cuda_flags else []
            options = (option.value for option in target.compile_options if option.certain)
            flags += [option.search(_FOR_CUDA, 1) or option for option in options]
    # Any other generator expression may hold for some toolkits only.
    return tuple({one.text: one for one in flags if "$<" not in one.text}.values())


def _fallback(
    build: Build, backend: Backend, known: KnownProject | None, environment: Environment
) -> CpuFallback | None:
    project = build.project
    if known and known.gpu_switches:
        return _switch_left_off(build, backend, known)
    if known and known.force_gpu:
        unset = all(environment(name) is None for name in known.force_gpu)
        forced = CpuFallback(backend, f"{known.force_gpu[0]}=1", probes=True)
        return forced if unset and build.machine.lacks_gpu else None
    if project.cmake:
        return _option_left_off(build, backend, project.cmake) if build.gpu is False else None
    if project.python and project.python.gpu and build.frontend != "cmake":
        return _gate_left_shut(build, backend, project.python, environment)
    return None


def _switch_left_off(build: Build, backend: Backend, known: KnownProject) -> CpuFallback | None:
    switch = dict(known.gpu_switches).get(backend)
    runs_cmake = build.frontend == "cmake" or (
        build.frontend != "make" and known.cmake_args_variable
    )
    if not switch or not build.defines_known or not runs_cmake:
        return None
    name = switch.partition("=")[0]
    origin = build.backend_origin
    # CMake does not read the switch from the environment. An old name there may suit an old pin.
    is_chosen = isinstance(origin, Setting) and (
        origin.scope is Scope.DEFINE or origin.name != name
    )
    if is_chosen or name in build.defines:
        return None
    return CpuFallback(backend, switch, is_define=True)


def _option_left_off(build: Build, backend: Backend, cmake: CMakeProject) -> CpuFallback | None:
    for name, option in cmake.options.items():
        is_off = option.certain and plain_meaning(option.default.text) is False
        if is_off and flag_table().selected_backend(name, "ON") is backend and build.lacks(name):
            return CpuFallback(backend, f"{name}=ON", is_define=True, span=option.span)
    return None


def _gate_left_shut(
    build: Build, backend: Backend, python: PythonProject, environment: Environment
) -> CpuFallback | None:
    visible = _sees_gpu(build)
    if python.builds_gpu(environment, visible) is not False:
        return None
    table = flag_table()
    switches = [name for name in python.switches if table.selected_backend(name, "1")]
    if any(environment(name) is not None for name in switches):
        return None
    opening = (
        name
        for name in switches
        if table.selected_backend(name, "1") is backend or flag_patterns.is_shared_switch(name)
        if python.builds_gpu(partial(_with_on, environment, name), visible)
    )
    name = next(opening, None)
    if python.gpu_probe and python.builds_gpu(environment, True) is not False:
        return CpuFallback(backend, name and f"{name}=1", probes=True, span=python.gpu_probe)
    if name is None:
        return None
    use = python.reads.get(name)
    return CpuFallback(backend, f"{name}=1", span=use.span if use else None)


def _with_on(environment: Environment, switch: str, name: str) -> Value | None:
    return Value.of("1") if name == switch else environment(name)
