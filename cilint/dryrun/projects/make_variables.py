"""Make's variables and functions."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from cilint.model.gate import Environment
from cilint.model.value import EMPTY, SPACE, Value

MOST_EXPANSIONS = 20_000
LONGEST_VALUE = 20_000
DEEPEST_REFERENCE = 40

_FUNCTION = re.compile(r"([a-z-]+)[ \t]+")
_BRACKETS = re.compile(r"[(){},]")
_BUILT_IN = {"MAKE": "make", "CC": "cc", "CXX": "g++", "AR": "ar", "RM": "rm -f", "LD": "ld"}
_SET_BY_MAKE = re.compile(r"MAKE\w+|MFLAGS|CURDIR|\.[A-Z_]+|[?*%+|<^@][DF]?|(?:COMPILE|LINK)\.\w+")


class Variable(NamedTuple):
    value: Value
    recursive: bool = False
    forced: bool = False  # by the command line or `override`


def unlikely_preset(name: str) -> Value:
    """Unknown, but a Makefile that gives it a default is taken to own the name."""
    return Value.unknown(f"${{{name}}}")


def stem(pattern: str, word: str) -> str | None:
    """What `%` stands for if the word matches."""
    head, percent, tail = pattern.partition("%")
    if not percent:
        return "" if word == pattern else None
    fits = len(word) >= len(head) + len(tail) and word.startswith(head) and word.endswith(tail)
    return word[len(head) : len(word) - len(tail)] if fits else None


def split_arguments(value: Value, most: int) -> list[Value]:
    parts, start, depth = list[Value](), 0, 0
    for mark in _BRACKETS.finditer(value.text):
        depth += (mark[0] in "({") - (mark[0] in ")}")
        if mark[0] == "," and not depth and len(parts) < most - 1:
            parts.append(value[start : mark.start()])
            start = mark.end()
    return [*parts, value[start:]]


def _patsubst(pattern: Value, replacement: Value, text: Value) -> Value:
    head, tail = replacement.partition("%")
    words = []
    for word in text.words():
        found = stem(pattern.text, word.text)
        if found is None or tail is None:
            words.append(word if found is None else replacement)
        else:
            start = pattern.text.find("%")
            words.append(head + word[start : start + len(found)] + tail)
    return SPACE.join(word for word in words if word.text)


def _filter(patterns: Value, text: Value, keep: bool) -> Value:
    wanted = patterns.text.split()
    return SPACE.join(
        word
        for word in text.words()
        if any(stem(pattern, word.text) is not None for pattern in wanted) == keep
    )


def _each(change: Callable[[str], str]) -> Callable[[Value], Value]:
    return lambda text: SPACE.join(word.becomes(change(word.text)) for word in text.words())


def _word(number: Value, text: Value) -> Value:
    index = int(number.text) if re.fullmatch(r" *[0-9]{1,6} *", number.text) else 0
    return SPACE.join(text.words()[index - 1 : index])


# Each with its number of arguments. They are applied to known text only.
_TEXT_FUNCTIONS: Mapping[str, tuple[int, Callable[..., Value]]] = {
    "subst": (3, lambda old, new, text: new.join(text.split(old.text)) if old.text else text + new),
    "patsubst": (3, _patsubst),
    "findstring": (2, lambda part, text: part if part.text in text.text else EMPTY),
    "filter": (2, lambda patterns, text: _filter(patterns, text, True)),
    "filter-out": (2, lambda patterns, text: _filter(patterns, text, False)),
    "addprefix": (2, lambda prefix, text: SPACE.join(prefix + word for word in text.words())),
    "addsuffix": (2, lambda suffix, text: SPACE.join(word + suffix for word in text.words())),
    "word": (2, _word),
    "words": (1, lambda text: text.becomes(str(len(text.text.split())))),
    "firstword": (1, lambda text: SPACE.join(text.words()[:1])),
    "lastword": (1, lambda text: SPACE.join(text.words()[-1:])),
    "sort": (1, lambda text: text.becomes(" ".join(sorted(set(text.text.split()))))),
    "dir": (1, _each(lambda word: word[: word.rfind("/") + 1] or "./")),
    "notdir": (1, _each(posixpath.basename)),
    "basename": (1, _each(lambda word: posixpath.splitext(word)[0])),
}


class Variables:
    def __init__(self, environment: Environment, wildcard: Callable[[str], list[str]]) -> None:
        self.table: dict[str, Variable] = {}
        self.environment = environment
        self.wildcard = wildcard
        self.open = False  # a line that was not followed may have set any variable
        self.expansions = 0
        self._active: list[str] = []

    def find(self, name: str) -> Variable | None:
        if name in self.table:
            return self.table[name]
        if name in _BUILT_IN:
            given = None if name == "MAKE" else self.environment(name)
            return Variable(given or Value.of(_BUILT_IN[name]))
        if found := None if _SET_BY_MAKE.fullmatch(name) else self.environment(name):
            return Variable(found)
        unsure = self.open or _SET_BY_MAKE.fullmatch(name)
        return Variable(Value.unknown(f"$({name})")) if unsure else None

    def assign(self, name: str, operator: str, value: Value, *, forced: bool = False) -> None:
        if name in self.table and self.table[name].forced and not forced:
            return
        old = self.find(name) if operator in ("?=", "+=") else None
        if old is None or (operator == "?=" and old.value.text == unlikely_preset(name).text):
            recursive = operator in ("=", "?=", "+=")
            if operator == "!=":
                value = Value.unknown("$(shell ...)", value.span)
            self.table[name] = Variable(
                value if recursive else self.expand(value), recursive, forced
            )
        elif operator == "+=":
            added = value if old.recursive else self.expand(value)
            joined = old.value + SPACE + added if old.value.text else added
            self.table[name] = Variable(_bounded(joined), old.recursive, forced)

    def forget_all(self) -> None:
        """Text that is not followed may have set any variable anew, but for Make's own."""
        self.open = True
        self.expansions += len(self.table) // 8
        if self.expansions > MOST_EXPANSIONS:  # every reference is unknown by now
            return
        for name, variable in self.table.items():
            if not (variable.forced or name == "SHELL" or _SET_BY_MAKE.fullmatch(name)):
                self.table[name] = Variable(Value.unknown(f"$({name})"))

    def value_of(self, name: str) -> Value:
        variable = self.find(name)
        if variable is None or not variable.recursive:
            return variable.value if variable else EMPTY
        if name in self._active:
            return Value.unknown(f"$({name})")
        return self._nested(name, variable.value)

    def with_locals(self, names: Mapping[str, Value], text: Value) -> Value:
        outer = self.table
        self.table = outer | {name: Variable(value) for name, value in names.items()}
        result = self.expand(text)
        self.table = outer
        return result

    def expand(self, value: Value) -> Value:
        if "$" not in value.text:
            return _bounded(value)
        text, parts, start, size = value.text, [], 0, 0
        while 0 <= (dollar := text.find("$", start)) < len(text) - 1:
            end = _reference_end(text, dollar)
            self.expansions += 1
            if self.expansions > MOST_EXPANSIONS or size > LONGEST_VALUE or end is None:
                return Value.unknown("$(...)", value.span)
            parts.append(value[start:dollar])
            if text[dollar + 1] == "$":
                parts.append(value[dollar + 1 : end])
            else:
                inner = value[dollar + 2 : end - 1] if end > dollar + 2 else value[end - 1 : end]
                whole = value[dollar:end]
                found = self._reference(inner)
                parts.append(
                    found.via(whole.span) if found else Value.unknown(whole.text, whole.span)
                )
                size += len(parts[-1].text)
                self.expansions += len(parts[-1].pieces) // 8
            start = end
        return _bounded(Value.concat([*parts, value[start:]]))

    def _nested(self, name: str, value: Value) -> Value:
        if len(self._active) > DEEPEST_REFERENCE:
            return Value.unknown("$(...)")
        self._active.append(name)
        result = self.expand(value)
        self._active.pop()
        return result

    def _reference(self, inner: Value) -> Value | None:
        if call := _FUNCTION.match(inner.text):
            if len(self._active) > DEEPEST_REFERENCE:
                return None
            self._active.append("")
            result = self._function(call[1], inner[call.end() :])
            self._active.pop()
            return result
        name, change = self._nested("", inner).partition(":")
        if not name.known:
            return None
        value = self.value_of(name.text)
        if change is None:
            return value
        old, new = change.partition("=")
        if new is None or not (value.known and old.known):
            return None
        percent = EMPTY if "%" in old.text else Value.of("%")
        return _patsubst(percent + old, percent + new, value)

    def _function(self, name: str, text: Value) -> Value | None:
        if name in _TEXT_FUNCTIONS:
            count, function = _TEXT_FUNCTIONS[name]
            given = [self.expand(part) for part in split_arguments(text, count)]
            work = len(given[0].text) * len(given[-1].text) * (count > 1)
            work += len(given[1].text) * len(given[2].text) if given[2:] else 0
            usable = len(given) == count and all(part.known for part in given) and work < 500_000
            return function(*given) if usable else None
        match name, split_arguments(text, 3 if name in ("if", "foreach") else 50):
            case (("info" | "warning"), _):
                return EMPTY
            case "strip", _:
                return SPACE.join(self.expand(text).words())
            case "wildcard", _:
                found = [self.wildcard(word) for word in self.expand(text).text.split()]
                paths = [path for each in found for path in each]
                return text.becomes(" ".join(paths)) if all(found) else None
            case "if", [test, *arms] if arms:
                test = self.expand(test.strip())
                return self.expand([*arms, EMPTY][not test.text]) if test.known else None
            case (("or" | "and"), parts):
                for part in parts:
                    result = self.expand(part.strip())
                    if not result.known or bool(result.text) == (name == "or"):
                        break
                return result if result.known else None
            case "foreach", [variable, items, body]:
                items, key = self.expand(items), variable.text.strip()
                if items.known and len(words := items.words()) <= 200:
                    return SPACE.join(self.with_locals({key: word}, body) for word in words)
            case "call", [called, *rest]:
                macro = self.find(self.expand(called).text.strip())
                given = [self.expand(part) for part in rest] + [EMPTY] * 9
                numbered = {str(number): value for number, value in enumerate(given, 1)}
                return self.with_locals(numbered, macro.value) if macro else EMPTY
            case "eval", _:
                self.open = True
        return None


def _bounded(value: Value) -> Value:
    if len(value.text) > LONGEST_VALUE:
        return Value.unknown("$(...)", value.span)
    return Value.of(value.text, value.span) if len(value.pieces) > 400 else value


def _reference_end(text: str, dollar: int) -> int | None:
    opener = text[dollar + 1]
    if opener not in "({":
        return dollar + 2
    closer, depth = ")" if opener == "(" else "}", 0
    for mark in _BRACKETS.finditer(text, dollar):
        depth += (mark[0] == opener) - (mark[0] == closer)
        if not depth:
            return mark.end()
    return None
