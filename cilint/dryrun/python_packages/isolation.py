"""Builds in an environment of their own, which holds only the build requirements."""

from __future__ import annotations

from cilint.dryrun.host import Host
from cilint.dryrun.python_packages import rewrites
from cilint.dryrun.python_packages.requirements import request_of
from cilint.dryrun.python_packages.setup_imports import needed_module
from cilint.facts import installers
from cilint.model.events.builds import Build
from cilint.model.events.packages import BuildIsolated
from cilint.model.scene import SYSTEM_PYTHON, Scene
from cilint.model.value import Value
from cilint.model.version import Version


def note_isolation(
    host: Host,
    build: Build,
    python: Version | None,
    *,
    steered: bool,
    verb: Value | None,
    ref: Value | None = None,
) -> None:
    files = build.project.python
    if not build.isolated or (files and rewrites.project_may_differ(host)):
        return
    isolated = BuildIsolated(
        site=build.site,
        build=build,
        steered=steered,
        verb=verb,
        ref=ref,
        requires=tuple(map(request_of, files.build_requires)) if files else (),
        needs=needed_module(host, build, files) if files else None,
        likely_python=python,
        old_pip=build.frontend == "pip" and _has_old_pip(build.scene, python),
    )
    host.emit(isolated)


def _has_old_pip(scene: Scene, python: Version | None) -> bool | None:
    """The pip that an image or its distribution brings is taken to be old. None for a machine's."""
    if python and python < installers.first_python_of_isolating_pip():
        return True
    container, pip = scene.machine.container, scene.package("pip")
    if pip is None:
        is_made = scene.python_environment != SYSTEM_PYTHON and scene.package("python")
        return False if is_made else True if container else None
    first = installers.first_pip_that_always_isolates()
    if pip.version:
        return pip.version < first
    if container and pip.origin is container.reference:
        return True
    asked = request_of(pip.origin) if pip.origin else None
    return bool(asked and asked.is_capped and asked.admits(first) is False)
