"""Assignments to variables and arrays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from cilint.dryrun.environment import LONGEST_VALUE
from cilint.dryrun.shell import expansion
from cilint.model.scene import Missing
from cilint.model.setting import Scope, Setting, Unassigned
from cilint.model.value import EMPTY, Value, is_known
from cilint.source.text import Span
from cilint.syntax.shell.tree import Assignment

if TYPE_CHECKING:
    from cilint.dryrun.shell.interpreter import Interpreter


class Change(NamedTuple):
    """An assignment whose words have been expanded."""

    name: str
    span: Span | None
    value: Value
    appends: bool = False
    subscript: str | None = None
    items: Sequence[tuple[str | None, Value]] | None = None  # each with its [key], if any


def expanded(shell: Interpreter, node: Assignment) -> Change:
    span = shell.script.span(node.start, node.start + len(node.name))
    subscript = expansion.text(shell, node.subscript).text if node.subscript else None
    if node.items is None:
        value = expansion.text(shell, node.value)
        if not value.pieces:
            value = shell.script.slice(node.value.start, node.value.start)
        return Change(node.name, span, value, node.appends, subscript)
    items: list[tuple[str | None, Value]] = []
    for word in node.items:
        if (
            shell.script.text[word.start] == "["
            and "]=" in shell.script.text[word.start : word.end]
        ):
            key, item = expansion.text(shell, word).partition("]=")
            items.append((key.text[1:], item or EMPTY))
        else:
            items += ((None, field) for field in expansion.fields(shell, word))
    return Change(node.name, span, EMPTY, node.appends, subscript, items)


def assign(shell: Interpreter, name: str, value: Value, span: Span | None) -> None:
    apply(shell, Change(name, span, value))


def assign_list(shell: Interpreter, name: str, items: Sequence[Value], span: Span | None) -> None:
    apply(shell, Change(name, span, EMPTY, items=[(None, item) for item in items]))


def apply(
    shell: Interpreter, change: Change, *, export: bool = False, scope: Scope = Scope.SHELL
) -> None:
    environment = shell.host.environment
    name, value = change.name, change.value
    cell = shell.host.state.variables.get(name)
    shell.memo.overwrites(name)
    plain = change.items is None and change.subscript is None and not change.appends
    if plain and not (isinstance(cell, Setting) and cell.items is not None):
        export = export or shell.option("allexport") or _stays_exported(shell, name)
        environment.set(Setting(name, value, change.span, scope, export))
        return
    found = environment.find(name)
    old = found if isinstance(found, Setting) else Setting(name, EMPTY, exported=False, items={})
    if (
        change.items is None
        and change.subscript is None
        and not (old is found and old.items is not None)
    ):
        before = Value.unknown(f"${name}") if found is Missing.UNKNOWN else old.value
        export = export or _stays_exported(shell, name)
        environment.set(Setting(name, before + value, change.span, scope, export))
        return
    items = _changed_items(shell, old, change)
    array = Setting(name, items.get("0", EMPTY), change.span, scope, False)
    environment.put(name, array._replace(items=items, associative=old.associative))


def _stays_exported(shell: Interpreter, name: str) -> bool:
    """A variable that came from the environment goes on being exported."""
    cell = shell.host.state.variables.get(name)
    if isinstance(cell, Setting | Unassigned):
        return cell.exported
    return cell is not None and bool(shell.host.scene().settings(name))


def _changed_items(shell: Interpreter, old: Setting, change: Change) -> dict[str, Value]:
    items = {"0": old.value} if old.items is None else dict(old.items)
    pairs = change.items
    if pairs is None:
        pairs = [(change.subscript or "0", change.value)]
    elif not change.appends:
        items = {}
    following = 0 if old.associative else max(map(int, items), default=-1) + 1
    for subscript, value in pairs:
        key = str(following) if subscript is None else key_of(shell, old, subscript)
        if key is None or len(items) > expansion.MOST_FIELDS:
            return {"0": Value.unknown(f"${{{old.name}[@]}}")}
        if change.items is None and change.appends:
            value = items.get(key, EMPTY) + value
        items[key] = value
        following = 0 if old.associative else int(key) + 1
    if sum(len(item.text) for item in items.values()) > LONGEST_VALUE:
        return {"0": Value.unknown(f"${{{old.name}[@]}}")}
    return items if old.associative else dict(sorted(items.items(), key=lambda pair: int(pair[0])))


def key_of(shell: Interpreter, array: Setting, subscript: str) -> str | None:
    if array.associative:
        return subscript if is_known(subscript) else None
    index = shell.calculate(subscript)
    if index is not None and index < 0:
        index += max(map(int, array.items or ("0",))) + 1
    return None if index is None else str(index)
