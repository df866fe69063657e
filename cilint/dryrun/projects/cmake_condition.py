"""CMake's if(), in three values: None is undecided."""

from __future__ import annotations

import operator
import re
import warnings
from collections.abc import Callable, Sequence
from typing import NamedTuple

from cilint.dryrun.projects.cmake_state import COMPILER_DEFAULT, Variables, is_default, unknown
from cilint.model.value import is_known
from cilint.syntax.cmake import Argument

MOST_WORDS = 200

_TRUE = ("1", "ON", "YES", "TRUE", "Y")
_FALSE = ("0", "OFF", "NO", "FALSE", "N", "IGNORE", "NOTFOUND", "")
_NUMBER = re.compile(r"[-+]?[0-9]{1,15}(?:\.[0-9]*)?")
_VERSION = re.compile(r"[0-9]{1,9}(?:\.[0-9]{1,9})*")
_UNARY = re.compile(r"DEFINED|EXISTS|COMMAND|POLICY|TARGET|TEST|IS_[A-Z]+")
_BINARY = re.compile(
    r"(STR|VERSION_|PATH_|)(EQUAL|LESS|GREATER|LESS_EQUAL|GREATER_EQUAL)"
    r"|MATCHES|IN_LIST|IS_NEWER_THAN"
)
_ORDERS = {
    "EQUAL": operator.eq,
    "LESS": operator.lt,
    "GREATER": operator.gt,
    "LESS_EQUAL": operator.le,
    "GREATER_EQUAL": operator.ge,
}


class _Word(NamedTuple):
    text: str
    bare: bool = False


_RESULTS = {True: _Word("1"), False: _Word("0"), None: _Word(COMPILER_DEFAULT.text + "?")}


def is_on(text: str) -> bool | None:
    """The truth of a variable or a property that holds this text."""
    if not is_known(text):
        return text == COMPILER_DEFAULT.text or None
    return text.upper() not in _FALSE and not text.endswith("-NOTFOUND")


def version_of(text: str) -> tuple[int, ...]:
    found = _VERSION.match(text)
    parts = [int(part) for part in found[0].split(".")] if found else []
    while parts and not parts[-1]:
        parts.pop()
    return tuple(parts)


def matches(pattern: str, text: str) -> bool | None:
    """None unless the pattern is plain enough to mean the same here, and to end soon."""
    repeats = sum(map(pattern.count, "*+")) + pattern.count("?") // 4
    foreign = re.search(r"\)[*+]|\\\w|\(\?|[{}]", pattern)
    if foreign or repeats > 2 or len(pattern) > 60 or len(text) > 200:
        return None
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return bool(re.search(pattern, text))
    except re.error:
        return None


class Conditions:
    def __init__(self, variables: Variables, probe: Callable[[str, str], bool | None]) -> None:
        """`probe` answers the tests of one operand, such as TARGET and EXISTS."""
        self.variables = variables
        self.probe = probe
        self.least_release: tuple[int, ...] = ()  # of a CMake that has come this far

    def test(self, arguments: Sequence[Argument]) -> bool | None:
        groups: list[list[_Word]] = [[]]
        for argument in arguments:
            if argument.kind == "bare" and argument.text == "(":
                groups.append([])
            elif argument.kind == "bare" and argument.text == ")" and groups[1:]:
                inner = self._reduce(groups.pop())
                groups[-1].append(_RESULTS[inner])
            else:
                texts = self.variables.texts(argument)
                groups[-1] += [_Word(text, argument.kind == "bare") for text in texts]
        self.variables.work += len(arguments)
        return self._reduce(groups[0])

    def test_words(self, words: Sequence[str]) -> bool | None:
        """A condition that was given as text."""
        if any(mark in word for word in words for mark in '()"'):
            return None
        return self._reduce([_Word(word, bare=True) for word in words])

    def _reduce(self, words: list[_Word]) -> bool | None:
        if len(words) > MOST_WORDS:
            return None
        if len(words) > 1:
            words = self._negations(self._comparisons(words))
        if not words:
            return False
        result = self._truth(words[0])
        # AND and OR bind alike, from the left.
        for index in range(1, len(words), 2):
            if words[index].text not in ("AND", "OR") or index + 1 == len(words):
                return None
            decisive, pair = words[index].text == "OR", (result, self._truth(words[index + 1]))
            result = decisive if decisive in pair else None if None in pair else not decisive
        return result

    def _comparisons(self, words: list[_Word]) -> list[_Word]:
        kept: list[_Word] = []
        waiting = words[::-1]
        while waiting:
            word = waiting.pop()
            if word.bare and waiting and kept and (found := _BINARY.fullmatch(word.text)):
                word = _RESULTS[self._binary(kept.pop(), found, waiting.pop())]
            elif word.bare and waiting and _UNARY.fullmatch(word.text):
                word = _RESULTS[self._unary(word.text, waiting.pop().text)]
            kept.append(word)
        return kept

    def _negations(self, words: list[_Word]) -> list[_Word]:
        kept: list[_Word] = []
        for word in words:
            if kept and kept[-1] == ("NOT", True):
                truth = self._truth(word)
                kept[-1] = _RESULTS[None if truth is None else not truth]
            else:
                kept.append(word)
        return kept

    def _text_of(self, name: str) -> str | None:
        items = self.variables.get(name)
        return None if items is None else ";".join(item.text for item in items)

    def _truth(self, word: _Word) -> bool | None:
        if not is_known(word.text):
            return None
        if word.text.upper() in _TRUE or not is_on(word.text):
            return is_on(word.text)
        if _NUMBER.fullmatch(word.text):
            return float(word.text) != 0
        return word.bare and is_on(self._text_of(word.text) or "")

    def _unary(self, test: str, operand: str) -> bool | None:
        if not is_known(operand):
            return None
        if test != "DEFINED":
            return self.probe(test, operand)
        if operand.startswith("ENV{"):
            value = self.variables.from_environment(operand[4:-1])
            return value is not None and (value.known or None)
        cache = operand.startswith("CACHE{")
        items = self.variables.cached(operand[6:-1]) if cache else self.variables.get(operand)
        if not items or is_default(items):
            return items is not None
        return items[0].known or len(items[0].text) > 1 or None

    def _operand(self, word: _Word) -> str:
        found = self._text_of(word.text) if word.bare and word.text.isidentifier() else None
        return word.text if found is None else found

    def _binary(self, first: _Word, test: re.Match[str], second: _Word) -> bool | None:
        left = self._operand(first)
        if test[0] == "IN_LIST":
            right = self._text_of(second.text) or ""
            if is_known(left) and left in right.split(";"):
                return True
            return False if is_known(left + right) else None
        right = second.text if test[0] == "MATCHES" else self._operand(second)
        if {left, right} == {COMPILER_DEFAULT.text, ""} and test[0] == "STREQUAL":
            return False
        is_of_cmake = test[1] == "VERSION_" and left == unknown("CMAKE_VERSION")[0].text
        if is_of_cmake and is_known(right):
            return self._of_any_later_release(_ORDERS[test[2]], version_of(right))
        if not is_known(left + right) or test[0] in ("IS_NEWER_THAN", "PATH_EQUAL"):
            return None
        if test[0] == "MATCHES":
            return matches(right, left)
        order = _ORDERS[test[2]]
        if test[1] == "VERSION_":
            return bool(order(version_of(left), version_of(right)))
        if test[1] == "STR":
            return bool(order(left, right))
        numbers = [float(found[0]) for side in (left, right) if (found := _NUMBER.match(side))]
        return len(numbers) == 2 and bool(order(*numbers))

    def _of_any_later_release(
        self, order: Callable[[tuple[int, ...], tuple[int, ...]], bool], bound: tuple[int, ...]
    ) -> bool | None:
        releases = (self.least_release, bound, (*bound, 1))
        answers = {order(one, bound) for one in releases if one >= self.least_release}
        return answers.pop() if len(answers) == 1 else None
