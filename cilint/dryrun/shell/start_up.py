"""The files that a shell reads before its script, where the job has written or named them."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from cilint.dryrun.shell import sourcing
from cilint.model.files import REMOVED
from cilint.model.setting import Scope
from cilint.model.value import Value

if TYPE_CHECKING:
    from cilint.dryrun.shell.interpreter import Interpreter

_OWN_PROFILES = (".bash_profile", ".bash_login", ".profile")  # bash reads the first that is there


def read_start_up_files(shell: Interpreter) -> None:
    host, invocation = shell.host, shell.context.invocation
    paths = [*map(Value.of, _profiles(shell))] if invocation.is_login else []
    named = host.scene().setting("BASH_ENV")
    if named and named.text and named.scope is not Scope.MACHINE and invocation.program == "bash":
        paths.append(named.value)
    for path in paths:
        host.attempt(partial(sourcing.source, shell, [Value.of("."), path]))
    host.state.status = 0


def _profiles(shell: Interpreter) -> list[str]:
    host = shell.host
    there = {path for path, entry in host.state.files.items() if entry is not REMOVED}
    parts = sorted(one for one in there if one.startswith("/etc/profile.d/") and one[-3:] == ".sh")
    home = host.scene().setting("HOME")
    own = [f"{home.text}/{name}" for name in _OWN_PROFILES] if home else []
    return [*({"/etc/profile"} & there), *parts, *[one for one in own if one in there][:1]]
