"""Functions and scripts that have run at such length that they are not followed again."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable

from cilint.dryrun.host import CYCLE, EVERYTHING, INSTALLS, Host
from cilint.model.events.base import Event, Gap, Work
from cilint.model.events.containers import ContainerStarted
from cilint.model.events.packages import PackageInstall
from cilint.model.events.runs import Run, RunKind
from cilint.model.guard import UNTOLD
from cilint.model.value import Value

LONG_CHORE = 600  # commands in one call of a function that builds and installs nothing
MOST_CALLED = 5000  # commands in all the calls of a script, by one leg or by all lone files


def run_unless_worn(host: Host, path: Value, run: Callable[[], None], *, probed: bool) -> None:
    """Launchers are called by dozens of examples, each with another model or data set."""
    spent: Counter[str] = host.repository.derive((run_unless_worn, host.lone or host), Counter)
    key, commands = host.files.absolute(path.text), host.commands
    if spent[key] > MOST_CALLED:
        host.gap(f"the script {path} is too long to follow again", *INSTALLS)
        host.may_have_written(host.files.read(path.text) or path)
        host.print(Value.unknown(f"$({path})") + "\n")
        host.state.status = UNTOLD if probed else 0
        return
    run()
    spent[key] += host.commands - commands


def call_unless_chore(
    host: Host, identity: Hashable, name: str, call: Callable[[], None], *, probed: bool
) -> None:
    chores: dict[Hashable, list[str]] = host.repository.derive(call_unless_chore, dict)
    if identity in chores:
        for variable in chores[identity]:
            host.environment.put(variable, UNTOLD)
        host.gap(f"the function {name} is too long to follow again", *EVERYTHING)
        host.print(Value.unknown(f"$({name})") + "\n")
        host.state.status = UNTOLD if probed else 0
        return
    before, commands, mark = host.state.variables, host.commands, len(host.events)
    call()
    if host.commands - commands > LONG_CHORE and not any(map(_matters, host.events[mark:])):
        changed = (key for key, now in host.state.variables.items() if now is not before.get(key))
        chores[identity] = list(filter(str.isidentifier, changed))


def _matters(event: Event) -> bool:
    if isinstance(event, Gap):
        return event.reason == CYCLE  # a runaway is for the work limit, which is named
    if isinstance(event, Run):
        return event.kind is not RunKind.PROGRAM
    return isinstance(event, Work | PackageInstall | ContainerStarted)
