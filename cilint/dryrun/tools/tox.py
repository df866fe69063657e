"""tox. It is a test command itself, whether or not its configuration can be followed."""

from __future__ import annotations

from cilint.dryrun.host import Call, Host
from cilint.dryrun.programs import run_other
from cilint.dryrun.state import Status
from cilint.dryrun.tools import tool


@tool("tox", prints=True)
def tox(host: Host, call: Call) -> Status:
    from cilint.dryrun.python_packages.tox_run import run_environments  # few jobs need it

    with host.watch.answered_by_caller():
        status = run_environments(host, call)
    run_other(host, call)  # last, or on trial its first command would fail in its place
    return status
