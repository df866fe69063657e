"""Builds whose setup.py downloads a wheel in place of compiling."""

from __future__ import annotations

from cilint.dryrun.host import Host
from cilint.facts import installers, projects, torch_indexes
from cilint.facts.torch import releases
from cilint.model.events.builds import Build
from cilint.model.events.packages import WheelSought
from cilint.model.machine import Backend, Package, System
from cilint.model.version import Version


def seek_wheel(host: Host, build: Build, python: Package | None) -> None:
    """A build whose wheel is downloaded compiles nothing."""
    if build.native and _may_download(build):
        found = _is_published(build, python)
        host.emit(WheelSought(site=build.site, build=build, python=python, found=found))
        if found:
            build.native = build.gpu = False


def _may_download(build: Build) -> bool:
    known = projects.by_name(build.project.known or "")
    if not (known and known.force_build) or build.frontend == "setup.py" or build.project.inside:
        return False
    is_editable = any(word.text in ("-e", "--editable") for word in build.words)
    name, value = known.force_build
    forced = build.scene.setting(name)
    return not is_editable and not (forced and forced.text == value)


def _is_published(build: Build, python: Package | None) -> bool | None:
    """None if that depends on versions that are not told. An unknown Python is taken to fit."""
    project, torch = build.project, build.scene.package("torch")
    last = installers.last_prebuilt_torch(project.known)
    if not last or not torch or not torch.flavour or build.machine.system is System.WINDOWS:
        return None
    if torch_indexes.backend_of_flavour(torch.flavour) is not Backend.CUDA:
        return False
    if (torch.version or _at_least(torch.flavour))[:2] > last:
        return False
    wheels = installers.prebuilt_wheels(project.known, project.version)
    if not wheels or not torch.version:
        return None
    if torch.version[:2] in wheels.added:
        if not python or python.version not in wheels.added[torch.version[:2]]:
            return None
    elif torch.version[:2] not in wheels.torch or (python and python.version not in wheels.python):
        return False
    toolkit = torch_indexes.toolkit_of_flavour(torch.flavour)
    return True if toolkit and toolkit[0] in wheels.cuda else None


def _at_least(flavour: str) -> Version:
    """An unpinned torch is no older than the first release of its flavour."""
    offering = (one for one in releases() if torch_indexes.on_index(one.series, flavour))
    return next((one.series for one in offering), ())
