"""Commands that the shell reads otherwise than their writer can have meant.

Every command passes through here, so each check starts with a test that nearly always fails.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from cilint.dryrun.arguments import NAMED_VALUE
from cilint.facts import programs
from cilint.model.events.settings import Slip, SlipKind
from cilint.model.setting import Setting
from cilint.model.value import SPACE, Value
from cilint.syntax.shell.commands import DECLARATIONS
from cilint.syntax.shell.tree import Assignment, Simple, Word

if TYPE_CHECKING:
    from cilint.dryrun.shell.interpreter import Interpreter

_TARGET = (
    r"(?:(?:sm_|compute_)?[0-9]{1,3}(?:\.[0-9])?[af]?(?:\+PTX|-real|-virtual)?"
    r"|gfx[0-9a-f]{3,4}(?::\w+[-+])*)"
)
_ITEM_ENDS = r"(?![^\s;&|)])"
_MORE_TARGETS = re.compile(rf"(?:;{_TARGET}{_ITEM_ENDS})+")
_MORE_NAMES = re.compile(rf"(?:;[A-Za-z][\w-]*{_ITEM_ENDS})+")
_LIST_OF_NAMES = re.compile(r"-D\w*(?:TARGETS|PROJECTS|RUNTIMES)")
_SHELL_WORDS = frozenset({"then", "do", "done", "fi", "else", "esac", "cd", "echo", "exit"})
_CONTINUES_VALUE = re.compile(rf"{_TARGET}|-[-A-Za-z].*")
_SPLIT_LIST = re.compile(rf"=({_TARGET}(?:\0{_TARGET}(?![^\0]))+)")
_HOLDS_TARGETS = re.compile(r"(?i)ARCH|TARGETS|CAPABILIT|GFX")
_BOUND = re.compile(r"(?:[<>]=?[^\s<>;&|()]+)+")
_INSTALLS = frozenset({"install", "add", "download", "wheel", "create"})
_UPGRADES = frozenset({"-U", "--upgrade", "--force-reinstall"})
_UNCLOSED = re.compile(
    r"""(?<!\S)\[ "?\$\{?(\w+)\}?"? (?:[!=]?=|-[a-z]{2}) """
    r"""(?:"[^"]*"|'[^']*'|[\w.]+)\](?=;|$| &&| \|\|)"""
)
_LINE_END = re.compile(r"\n|\s#")
_EXTENDS = re.compile(r'"\$\{?([A-Z_0-9]+)\}?[;, ]')
_NO_DOLLAR = re.compile(r"\{(?<![$\\{]\{)(\w+)([:%#/][^{}\s]*)?\}|\$\{(\w+)\[([A-Za-z_]\w*)\]\}")


def inspect(shell: Interpreter, node: Simple, words: Sequence[Value]) -> None:
    text = shell.script.text
    if text.startswith(";", node.end):
        _semicolon(shell, node)
    if node.redirects:
        _bound(shell, node, words)
    if text.find("{", node.start, node.end) >= 0:
        _dollar(shell, node)
    if not words:
        if node.assignments and node.assignments[0].name.islower():
            _capitals(shell, node.assignments[0])
        return
    first = node.words[0]
    program = first.plain if isinstance(first, Word) else None
    if len(words) == 1 and program and program.isupper():
        _parentheses(shell, node, program)
    if program == "[":
        _bracket(shell, node)
    elif program in DECLARATIONS or node.assignments:
        _cut_assignment(shell, node, program in DECLARATIONS)
    if len(node.words) > 1 and program != "[":
        _spaced_equals(shell, node, program in DECLARATIONS)
    if len(words) > 2:
        _split_option(shell, words)


def _emit(
    shell: Interpreter, kind: SlipKind, name: str, text: Value, *, upgrades: bool = False
) -> None:
    shell.host.emit(
        Slip(site=shell.host.site(), kind=kind, name=name, text=text, upgrades=upgrades)
    )


def _semicolon(shell: Interpreter, node: Simple) -> None:
    script = shell.script
    last = next(reversed(node.words or node.assignments), None)
    if last is None or last.end != node.end:
        return
    named = NAMED_VALUE.match(script.text, last.start, last.end)
    if not named:
        return
    more = _MORE_TARGETS.match(script.text, node.end)
    if not more and _LIST_OF_NAMES.match(named[0]):
        more = _MORE_NAMES.match(script.text, node.end)
        following = more[0].split(";")[1] if more else ""
        if following in _SHELL_WORDS or programs.role(following) or "make" in following:
            return
        if following == "ninja" or shell.function(following):
            return
    if more:
        _emit(shell, SlipKind.SEMICOLON, named[1], script.slice(named.end(), more.end()))


def _cut_assignment(shell: Interpreter, node: Simple, declares: bool) -> None:
    """`A=8.0 9.0`, where the second item becomes the command or another name to declare."""
    parts = (*node.assignments, *node.words[declares:])
    for index, part in enumerate(parts):
        if not isinstance(part, Assignment):
            if not declares:
                return
            continue
        end = part.end
        for word in parts[index + 1 :]:
            if not (isinstance(word, Word) and _CONTINUES_VALUE.fullmatch(word.plain or "")):
                break
            end = word.end
        if end == part.end or part.items is not None:
            continue
        if part.value.start == part.end:
            _emit(shell, SlipKind.SPACED_EQUALS, part.name, shell.script.slice(part.start, end))
        else:
            _emit(shell, SlipKind.SPACE, part.name, shell.script.slice(part.value.start, end))


def _split_option(shell: Interpreter, words: Sequence[Value]) -> None:
    """`-DARCHS=80 86`, written so or from an unquoted variable."""
    line = "\0".join([word.text for word in words])
    found = _SPLIT_LIST.search(line)
    if not found or words[0].text in ("echo", "printf"):
        return
    named = NAMED_VALUE.match(line, line.rfind("\0", 0, found.start()) + 1)
    # In lower case it is some program's own argument, which may well take several values.
    if named and _HOLDS_TARGETS.search(named[1]) and not named[1].islower():
        _emit(shell, SlipKind.SPACE, named[1], SPACE.join(words)[found.start(1) : found.end(1)])


def _spaced_equals(shell: Interpreter, node: Simple, declares: bool) -> None:
    if len(node.words) < 2 + declares:
        return
    name, sign = node.words[declares], node.words[declares + 1]
    if not shell.script.text.startswith("=", sign.start) or not isinstance(name, Word):
        return
    if name.plain and name.plain.isidentifier() and not shell.function(name.plain):
        written = shell.script.slice(name.start, node.words[-1].end)
        _emit(shell, SlipKind.SPACED_EQUALS, name.plain, written)


def _bound(shell: Interpreter, node: Simple, words: Sequence[Value]) -> None:
    script = shell.script
    for redirect in node.redirects:
        if redirect.operator not in ("<", ">") or redirect.descriptor:
            continue
        before = [word for word in node.words if word.end <= redirect.start]
        if not before or not any(word.text in _INSTALLS for word in words):
            continue
        package, target = before[-1], redirect.target
        adjoins = package.end == redirect.start and target.start == redirect.start + 1
        is_bound = script.text[target.start] == "=" or (
            adjoins and re.fullmatch(r"[0-9][0-9.]*,?", target.plain or "")
        )
        bound = _BOUND.match(script.text, redirect.start)
        if is_bound and bound and not script.text[package.end : redirect.start].strip():
            name = script.text[package.start : package.end]
            text = script.slice(package.start, bound.end())
            upgrades = any(word.text in _UPGRADES for word in words)
            _emit(shell, SlipKind.BOUND, name, text, upgrades=upgrades)


def _bracket(shell: Interpreter, node: Simple) -> None:
    """The rest of the line too, since one broken test keeps those after it from running."""
    text = shell.script.text
    line_end = _LINE_END.search(text, node.start)
    for found in _UNCLOSED.finditer(text, node.start, line_end.start() if line_end else len(text)):
        _emit(shell, SlipKind.BRACKET, found[1], shell.script.slice(*found.span()))


def _parentheses(shell: Interpreter, node: Simple, name: str) -> None:
    script = shell.script
    if script.text[max(0, node.start - 2) : node.end + 1] != f"$({name})":
        return
    if isinstance(shell.host.state.variables.get(name), Setting) and not shell.function(name):
        _emit(shell, SlipKind.PARENTHESES, name, script.slice(node.start - 2, node.end + 1))


def _capitals(shell: Interpreter, assignment: Assignment) -> None:
    """A list that is extended from its namesake in capitals, which nothing has set or tested."""
    name, text = assignment.name, shell.script.text
    found = _EXTENDS.match(text, assignment.value.start, assignment.end)
    if not found or found[1] != name.upper():
        return
    variables = shell.host.state.variables
    is_optional = re.search(rf"(-[nzv] \W*|\$\{{(?=\w+:?[-=?+])){found[1]}\b", text)
    if name in variables and found[1] not in variables and not is_optional:
        _emit(shell, SlipKind.CAPITALS, found[1], shell.script.slice(*found.span(1)))


def _dollar(shell: Interpreter, node: Simple) -> None:
    script, variables = shell.script, shell.host.state.variables
    for found in _NO_DOLLAR.finditer(script.text, node.start, node.end):
        name = found[1] or found[4]
        if name not in variables:
            continue
        if found[1]:
            # A bare {NAME} may be a template's; beside an expansion and with an operator it is not.
            is_slip = bool(found[2]) and f"${{{name}" in script.text[node.start : node.end]
        else:
            table = variables.get(found[3])
            is_slip = (
                isinstance(table, Setting) and table.associative and name not in (table.items or ())
            )
        if is_slip:
            _emit(shell, SlipKind.DOLLAR, name, script.slice(*found.span(0 if found[1] else 4)))
