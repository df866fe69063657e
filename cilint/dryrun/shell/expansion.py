"""Turns words into fields: braces, tildes, expansions, splitting and globs."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from functools import lru_cache
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from cilint.dryrun.filesystem import GLOB
from cilint.dryrun.shell import patterns
from cilint.model.scene import Missing
from cilint.model.setting import Setting
from cilint.model.value import EMPTY, SPACE, Value
from cilint.syntax.shell.tree import Arithmetic, Parameter, Part, Text, Word

if TYPE_CHECKING:
    from cilint.dryrun.shell.interpreter import Interpreter

MOST_FIELDS = 4096
BLANKS = " \t\n"

_LONG_TEXT = 1000
_NOT_YET_FINAL = re.compile(r"[*?\[{]|^~")
_ONE_FIELD = re.compile(r"[\w./=:+,-]+")
_BRACES = re.compile(r"\{([^{},]*+(?>,[^{},]*+)++|-?[0-9]{1,9}\.\.-?[0-9]{1,9})\}")


class Kind(Enum):
    QUOTED = auto()
    LITERAL = auto()  # unquoted: a pattern, but never split
    EXPANDED = auto()  # unquoted: split, then a pattern
    BREAK = auto()  # between the items of "$@"


# A member is slow to look up on its class.
_QUOTED, _LITERAL, _EXPANDED, _BREAK = Kind.QUOTED, Kind.LITERAL, Kind.EXPANDED, Kind.BREAK


class Segment(NamedTuple):
    value: Value
    kind: Kind


def result(value: Value, quoted: bool) -> Segment:
    return Segment(value, _QUOTED if quoted else _EXPANDED)


def separators(shell: Interpreter) -> str:
    if "IFS" not in shell.host.state.variables:
        return BLANKS
    found = shell.host.environment.find("IFS")
    return BLANKS if isinstance(found, Missing) else found.text


@lru_cache(maxsize=64)
def delimiter(separators: str) -> re.Pattern[str]:
    """One break between fields. The group matches if it holds a separator that is not blank."""
    blank = re.escape("".join(c for c in separators if c in BLANKS)) or r"^\s\S"
    other = re.escape("".join(c for c in separators if c not in BLANKS)) or r"^\s\S"
    return re.compile(f"[{blank}]*+([{other}])[{blank}]*|[{blank}]+")


def segments(shell: Interpreter, parts: Iterable[Part]) -> list[Segment]:
    found = []
    for part in parts:
        if isinstance(part, Text):
            written = shell.script.slice(part.start, part.end)
            if part.decoded is not None:
                written = written.becomes(part.decoded)
            found.append(Segment(written, _QUOTED if part.quoted else _LITERAL))
        elif isinstance(part, Parameter):
            value = None if part.operator or part.subscript or part.prefix else _plain(shell, part)
            found += [result(value, part.quoted)] if value else shell.parameters.expand(part)
        elif isinstance(part, Arithmetic):
            found.append(result(shell.calculated(part), part.quoted))
        else:
            found.append(result(shell.substituted(part), part.quoted))
    if len(found) > 2 or (found and len(found[-1].value.text) > _LONG_TEXT):
        shell.host.charge(sum(len(one.text) // 64 + len(one.pieces) for one, _ in found))
    return found


def _plain(shell: Interpreter, part: Parameter) -> Value | None:
    """Most expansions are of a plain variable with known text, and need none of the rest."""
    host = shell.host
    variable = host.state.variables.get(part.name)
    if not isinstance(variable, Setting) or len(variable.value.text) < 2 or part.name == "PWD":
        return None
    if host.environment.reads is not None:
        host.environment.reads.setdefault(part.name)
    return variable.value.via(shell.script.span(part.start, part.end))


def joined(found: list[Segment]) -> Value:
    if len(found) == 1:
        return found[0].value
    return Value.concat(SPACE if kind is _BREAK else value for value, kind in found)


def text(shell: Interpreter, word: Word | None) -> Value:
    """A word where nothing is split, as on the right of an assignment."""
    return joined(_at_home(shell, segments(shell, word.parts))) if word else EMPTY


def pattern(shell: Interpreter, word: Word | None) -> Value:
    return Value.concat(
        value.becomes(patterns.escaped(value.text)) if kind is _QUOTED else value
        for value, kind in segments(shell, word.parts if word else ())
    )


def fields(shell: Interpreter, word: Word, most: int | None = None) -> list[Value]:
    """`most` is for a caller that has no use for all of a long list."""
    if word.plain is not None and not _NOT_YET_FINAL.search(word.plain):
        return [shell.script.slice(word.start, word.end)]
    found = segments(shell, word.parts)
    for _, kind in found:
        if kind is not _QUOTED:
            break
    else:
        return [joined(found)] if found else []
    if len(found) == 1 and kind is _EXPANDED and _is_one_field(shell, found[0].value):
        return [found[0].value]
    if all(kind is not _LITERAL or not _NOT_YET_FINAL.search(v.text) for v, kind in found):
        return _finished(shell, found, most)
    words: list[Value] = []
    for count, variant in enumerate(_braces(found), 1):
        shell.host.charge(3)
        words += _finished(shell, _at_home(shell, variant))
        if max(count, len(words)) > MOST_FIELDS:
            message = f"braces expand past the limit of {MOST_FIELDS} words"
            shell.host.repository.shortfalls.past_limit(message, shell.host.span)
            return [Value.unknown(shell.script.text[word.start : word.end])]
    return words


def _is_one_field(shell: Interpreter, value: Value) -> bool:
    return "IFS" not in shell.host.state.variables and bool(_ONE_FIELD.fullmatch(value.text))


def _finished(shell: Interpreter, found: list[Segment], most: int | None = None) -> list[Value]:
    words: list[Value] = []
    for value, globs in islice(_split(shell, found), most):
        expands = globs and not shell.option("noglob")
        matches = shell.host.files.glob(value.text) if expands else []
        words += map(value.becomes, matches) if matches else (value,)
    shell.host.charge(len(words))
    return words


def _at_home(shell: Interpreter, found: list[Segment]) -> list[Segment]:
    if not found or found[0].kind is not _LITERAL:
        return found
    first = found[0].value
    if first.text.startswith("~/") or (first.text == "~" and len(found) == 1):
        home = shell.host.environment.get("HOME") or Value.unknown("$HOME")
        return [
            result(first[:1].becomes(home.text), True),
            Segment(first[1:], _LITERAL),
            *found[1:],
        ]
    return found


def _braces(found: list[Segment], depth: int = 0) -> Iterator[list[Segment]]:
    for index, (value, kind) in enumerate(found):
        braces = _BRACES.search(value.text) if kind is _LITERAL and depth < 8 else None
        if braces:
            for item in _brace_items(value[braces.start(1) : braces.end(1)]):
                variant = Segment(value[: braces.start()] + item + value[braces.end() :], kind)
                yield from _braces([*found[:index], variant, *found[index + 1 :]], depth + 1)
            return
    yield found


def _brace_items(inside: Value) -> Iterable[Value]:
    if "," in inside.text:
        return inside.split(",")
    first, last = map(int, inside.text.split(".."))
    step = 1 if first <= last else -1
    width = len(inside.text.partition("..")[0]) if re.match("0[0-9]", inside.text) else 0
    return (inside.becomes(f"{number:0{width}}") for number in range(first, last + step, step))


def _split(shell: Interpreter, found: list[Segment]) -> Iterator[tuple[Value, bool]]:
    """Each field, and whether it is a glob."""
    parts: list[Value] = []
    globs = False
    for value, kind in found:
        start = 0
        if kind is _EXPANDED and value.text and (marks := separators(shell)):
            for gap in delimiter(marks).finditer(value.text):
                part, start = value[start : gap.start()], gap.end()
                if parts or part.text or gap[1]:
                    yield Value.concat([*parts, part]), globs or bool(GLOB.search(part.text))
                parts, globs = [], False
        rest = value[start:] if start else value
        if kind is _BREAK:
            if parts:
                yield Value.concat(parts), globs
            parts, globs = [], False
        elif rest.text or kind is _QUOTED:
            parts.append(rest)
            globs = globs or (kind is not _QUOTED and bool(GLOB.search(rest.text)))
    if parts:
        yield Value.concat(parts), globs
