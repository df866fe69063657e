"""oneAPI's compilers, which only a shell that has sourced its profile can find."""

from __future__ import annotations

import re

from cilint.facts.programs import toolkit_of_compiler
from cilint.model.events.base import Work
from cilint.model.events.runs import ProfileSourced
from cilint.model.files import Program
from cilint.model.finding import Report, Severity
from cilint.model.scene import Opens
from cilint.model.trace import Trace
from cilint.model.value import Value

_ONEAPI_PROFILE = re.compile(r"setvars\.sh|oneapi-vars\.sh")


def not_sourced(trace: Trace, work: Work, needed: Value) -> Report | None:
    """oneAPI's profile was sourced, but in a shell that has ended."""
    scene = work.scene
    is_oneapi = toolkit_of_compiler(needed.text) == "oneAPI"
    if not is_oneapi or isinstance(scene.program(needed.text), Program):
        return None
    earlier = [e for e in trace.before(work, ProfileSourced) if _ONEAPI_PROFILE.search(e.path.text)]
    path = scene.setting("PATH")
    if not earlier or not path or earlier[-1].machine != work.machine:
        return None
    # A PATH that has changed since may have been handed on from that shell.
    if path != earlier[-1].scene.setting("PATH"):
        return None
    if scene.gap(Opens.PRESETS) or scene.gap(Opens.VARIABLES):
        return None
    return Report(
        Severity.ERROR if path.value.known else Severity.WARNING,
        f"oneAPI is not sourced in the shell that needs {needed}",
        at=needed,
        event=work,
        label=f"needs {needed}",
        related=[(earlier[-1], "this lasts only until its shell ends"), (work, "called here")],
        consequence="unless the machine has it on PATH, " * (not path.value.known)
        + f"the command will stop, finding no {needed}",
        suggestion=f"source {earlier[-1].path} in this shell too",
        subject=needed.text,
    )
