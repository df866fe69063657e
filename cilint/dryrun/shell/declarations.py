"""`export`, `local`, `declare` and `readonly`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from cilint.dryrun.shell import assignment
from cilint.dryrun.shell.assignment import Change
from cilint.model.scene import Missing, Opens
from cilint.model.setting import Scope, Setting, Unassigned
from cilint.model.value import EMPTY, Value

if TYPE_CHECKING:
    from cilint.dryrun.shell.interpreter import Interpreter


def declare(shell: Interpreter, command: str, operands: Sequence[Value | Change]) -> None:
    letters = ""
    status = 0
    for operand in operands:
        if isinstance(operand, Value):
            if operand.text.startswith("-"):
                letters += operand.text[1:]
                continue
            name, value = operand.partition("=")
            if not name.known:
                shell.host.gap(f"{command} is given unknown names", Opens.VARIABLES)
                continue
            if "f" in letters.lower():
                status |= _function(shell, name.text, exports=command == "export")
                continue
            if not name.text.isidentifier():
                status = 1
                continue
            operand = Change(name.text, name.span, value) if value else name
        _declare_one(shell, command, letters, operand)
    shell.host.state.status = status


def _function(shell: Interpreter, name: str, *, exports: bool) -> int:
    state = shell.host.state
    shell.host.glance()
    if exports:
        state.functions = {**state.functions, f"exported {name}": True}
    return int(name not in state.functions)


def _declare_one(shell: Interpreter, command: str, letters: str, operand: Value | Change) -> None:
    host, hidden = shell.host, shell.context.locals
    name = operand.name if isinstance(operand, Change) else operand.text
    if "p" in letters:
        return
    is_local = command not in ("export", "readonly") and "g" not in letters
    if is_local and hidden is not None and shell.context.function and name not in hidden:
        outer = hidden[name] = host.state.variables.get(name)
        host.environment.put(
            name, Unassigned(exported=isinstance(outer, Setting) and outer.exported)
        )
    if "A" in letters or "a" in letters:
        old = host.state.variables.get(name)
        if not (isinstance(old, Setting) and old.items is not None):
            array = Setting(name, EMPTY, exported=False, items={}, associative="A" in letters)
            host.environment.put(name, array)
    export = (command == "export" and "n" not in letters) or "x" in letters
    if isinstance(operand, Change):
        assignment.apply(shell, _converted(shell, operand, command, letters), export=export)
    elif export or command == "export":
        found = host.environment.find(name)
        if not isinstance(found, Setting):
            host.environment.put(name, Unassigned(found is Missing.ABSENT, export))
        elif found.exported != export and found.items is None:
            # One that is held back on purpose is not lost, so it counts as the machine's.
            scope = found.scope if export else Scope.MACHINE
            host.environment.set(found._replace(exported=export, scope=scope))


def _converted(shell: Interpreter, change: Change, command: str, letters: str) -> Change:
    if not letters:
        return change
    value = change.value
    if "n" in letters and command != "export":  # a reference: reading it works, writing does not
        target = shell.host.environment.find(value.text)
        shell.host.open(f"{change.name} refers to another variable", Opens.VARIABLES)
        if isinstance(target, Setting):
            shell.host.environment.put(value.text, Setting(value.text, Value.unknown(f"${value}")))
            if target.items is not None and not target.associative:
                return change._replace(items=list(target.items.items()))
        value = Value.unknown(f"${value}")
    elif "i" in letters:
        number = shell.calculate(value.text)
        value = Value.unknown(f"${change.name}") if number is None else value.becomes(str(number))
    elif "l" in letters or "u" in letters:
        value = value.becomes(value.text.lower() if "l" in letters else value.text.upper())
    return change._replace(value=value)
