"""What a folder from outside may bring or hide, when it is mounted over a toolchain's place."""

from __future__ import annotations

from collections.abc import Sequence

from cilint.dryrun import software
from cilint.dryrun.budget import OverBudget
from cilint.dryrun.host import INSTALLS, Host
from cilint.dryrun.state import without
from cilint.facts.toolkit_parts import usual_home
from cilint.model.files import Program, follow_links
from cilint.model.machine import Backend, Toolkit
from cilint.model.scene import Opens, toolkit_key
from cilint.model.value import shown
from cilint.model.version import dotted


def doubt_covered(host: Host, targets: Sequence[str]) -> None:
    """Runs inside the container, before anything is mounted there."""
    path = host.environment.get("PATH")
    folders = path.text.split(":") if path else []
    homes = [home for home in map(usual_home, Backend) if home]
    for target in map(host.files.absolute, targets):
        reason = f"what is mounted at {shown(target)} is unknown"
        try:
            host.spend()
        except OverBudget:  # a job's container starts outside any step; the next one names it
            return
        if any(target.startswith(home) or _covers(host, target, home) for home in homes):
            host.open(reason, Opens.PROGRAMS)
        elif any(_covers(host, target, folder) for folder in folders):
            host.open(reason, *INSTALLS)
        else:
            continue
        _hide(host, target)


def _hide(host: Host, target: str) -> None:
    state = host.state
    for toolkit in host.scene().toolkits():
        if homes := _hidden_homes(host, target, toolkit):
            state.software = without(state.software, toolkit_key(toolkit))
            software.add_toolkit(host, Toolkit(toolkit.backend, None, origin=toolkit.origin))
            for home in homes:
                host.files.forget(home, Program)
    host.files.forget(follow_links(state.files, target), Program)


def _hidden_homes(host: Host, target: str, toolkit: Toolkit) -> list[str]:
    """The folders that lead to a toolkit, if the mount hides its compiler; or else none."""
    homes = [toolkit.home]
    if usual := usual_home(toolkit.backend):
        version = toolkit.version or ()
        homes += (usual, *(f"{usual}-{dotted(version[:end])}" for end in (2, 3)))
    homes = [home for home in homes if home]
    return homes if any(_covers(host, target, f"{home}/bin") for home in homes) else []


def _covers(host: Host, target: str, folder: str) -> bool:
    outer, inner = (follow_links(host.state.files, one) for one in (target, folder))
    return f"{inner}/".startswith(f"{outer}/")
