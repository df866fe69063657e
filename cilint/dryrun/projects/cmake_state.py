"""CMake's variables: scopes, the cache, expansion, and the join of undecided branches."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import TypeVar

from cilint.model.gate import Environment
from cilint.model.value import EMPTY, HOLE, Value, is_known
from cilint.syntax.cmake import Argument

T = TypeVar("T")
Items = tuple[Value, ...]  # a variable's value, as a list
Table = dict[str, Items | None]

LONGEST_LIST = 2000
LONGEST_TEXT = 10_000
MOST_SPANS = 48
MOST_PATTERNS = 32

# What enabling a language leaves in its list of targets: unknown, but set and true.
COMPILER_DEFAULT = Value.unknown("the compiler's default target")

_SEMICOLON = Value.of(";")
_WHOLE_REFERENCE = re.compile(r"\$\{([\w.+/-]+)\}")
_COMPUTED_NAME = re.compile(r"(\w*)\$\{(\w+)\}(\w*)")
_MARK = re.compile(r"\\.|\$(?:ENV|CACHE)?\{|\}", re.S)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\n": "", ";": "\\;"}
_SET_BY_CMAKE = re.compile(
    r"CMAKE_|PROJECT_|SKBUILD|BUILD_TESTING$|MSVC|XCODE"
    r"|(?:WIN32|UNIX|APPLE|LINUX|BSD|MINGW|MSYS|CYGWIN|IOS|ANDROID|EMSCRIPTEN)$"
    r"|.*_(?:FOUND|(?:SOURCE|BINARY)_DIR|VERSION(?:_[A-Z]+)?|POPULATED|ADDED)$"
)
_LEFT_TO_USERS = re.compile(
    r"CMAKE_(?:\w+_ARCHITECTURES|\w+_FLAGS|\w+_SEPARABLE_COMPILATION|LINKER_TYPE|MODULE_PATH"
    r"|INTERPROCEDURAL_OPTIMIZATION|CUDA_RESOLVE_DEVICE_SYMBOLS|TOOLCHAIN_FILE)"
)


def joined(items: Sequence[Value]) -> Value:
    if len(items) == 1:
        return items[0]
    if len(items) > MOST_SPANS:
        return Value.of(";".join(item.text for item in items))
    return _SEMICOLON.join(items)


def as_list(values: Sequence[Value]) -> Items:
    if len(values) == 1 and not values[0].text:
        return ()
    items: list[Value] = []
    for value in values:
        items += value.split(";") if ";" in value.text else (value,)
    return tuple(items)


def unknown(name: str) -> Items:
    return (Value.unknown(f"${{{name}}}"),)


def is_default(items: Items | None) -> bool:
    return items is not None and len(items) == 1 and items[0].text == COMPILER_DEFAULT.text


class Variables:
    def __init__(self, defines: Environment, environment: Environment) -> None:
        self.defines = defines
        self.environment = environment
        self.scopes: list[Table] = [{}]
        self.cache: Table = {}  # also holds ENV{NAME}, which is as global
        self.macro_arguments: dict[str, Items] = {}  # seen by ${NAME} alone
        self.open = False  # a file that was not followed may have set any variable
        self.consulted: set[str] = set()
        self.undecided = 0
        self.work = 0
        self._prefixes: tuple[str, ...] = ()
        self._patterns: dict[tuple[str, str], None] = {}
        self._journal: list[tuple[Table, str, Items | None]] = []

    @property
    def certain(self) -> bool:
        return not self.undecided

    def cached(self, name: str) -> Items | None:
        found = self.cache.get(name)
        if found is None and (given := self.defines(name)):
            return as_list([given])
        return found

    def given(self, name: str) -> Items | None:
        """What the caller or the lines that were read have set."""
        self.consulted.add(name)
        found = self.scopes[-1].get(name)
        return self.cached(name) if found is None else found

    def get(self, name: str) -> Items | None:
        found = self.given(name)
        if found is None and not _LEFT_TO_USERS.fullmatch(name) and self._may_be_set(name):
            return unknown(name)
        return found

    def _may_be_set(self, name: str) -> bool:
        if self.open or _SET_BY_CMAKE.match(name) or not is_known(name):
            return True
        if name.lower().startswith(self._prefixes):
            return True
        return any(name.startswith(head) and name.endswith(tail) for head, tail in self._patterns)

    def from_environment(self, name: str) -> Value | None:
        own = self.cache.get(f"ENV{{{name}}}")
        if own is not None:
            return joined(own)
        return self.environment(name) if is_known(name) else unknown(name)[0]

    def set(self, name: str, items: Items | None, table: Table | None = None) -> None:
        if not is_known(name):
            self._forget_like(name)
            return
        if name.startswith("ENV{"):
            table, items = self.cache, items or ()
        table = self.scopes[-1] if table is None else table
        if items and (len(items) > LONGEST_LIST or len(items[-1].text) > LONGEST_TEXT):
            items = unknown(name)
        if self.undecided:
            self._journal.append((table, name, table.get(name)))
        table[name] = items

    def forget(self, name: str) -> None:
        self.set(name, unknown(name))

    def forget_package(self, name: str) -> None:
        """A package may set any variable that starts with its name."""
        if (prefix := f"{name.lower()}_") not in self._prefixes:
            self._prefixes += (prefix,)

    def _forget_like(self, name: str) -> None:
        parts = HOLE.split(name)
        head, tail = parts[0], parts[-1]
        if not (head or tail) or len(self._patterns) == MOST_PATTERNS:
            self.open = True
            return
        self._patterns[head, tail] = None
        for other in [key for key in self.scopes[-1] if key.startswith(head)]:
            if other.endswith(tail) and not other.startswith("CMAKE_CURRENT_"):
                self.forget(other)

    def branch(self, arms: Sequence[Callable[[], T]]) -> list[T]:
        """Run each arm from the same state, and keep what they all agree on."""
        tables = {id(table): table for table in (self.cache, *self.scopes)}
        results, outcomes = [], []
        self.undecided += 1
        for arm in arms:
            mark = len(self._journal)
            results.append(arm())
            changes: dict[tuple[int, str], Items | None] = {}
            for table, name, old in reversed(self._journal[mark:]):
                if id(table) in tables:
                    changes.setdefault((id(table), name), table[name])
                    table[name] = old
            del self._journal[mark:]
            outcomes.append(changes)
        self.undecided -= 1
        for key in dict.fromkeys(key for changes in outcomes for key in changes):
            table, name = tables[key[0]], key[1]
            options = [changes.get(key, table[name]) for changes in outcomes]
            self.set(name, _common(name, options), table)
        return results

    def arguments(self, arguments: Sequence[Argument]) -> list[Value]:
        values: list[Value] = []
        for argument in arguments:
            values += self.expand(argument)
        self.work += len(values)
        return values

    def texts(self, argument: Argument) -> list[str]:
        """What an argument expands to, where origins do not matter."""
        kind, text, _ = argument
        if text.isidentifier() or (kind != "bare" and "$" not in text and "\\" not in text):
            return [text]
        return [value.text for value in self.expand(argument)]

    def expand(self, argument: Argument) -> Sequence[Value]:
        kind, text, span = argument
        if kind == "bare" and (whole := _WHOLE_REFERENCE.fullmatch(text)):
            return [item for item in self._referenced(whole[1]) if item.text]
        value = Value.of(text, span)
        if kind != "raw" and ("$" in text or "\\" in text):
            whole = _WHOLE_REFERENCE.fullmatch(text)
            value = joined(self._referenced(whole[1])) if whole else self._substitute(value)
        if kind != "bare" or (value.text and ";" not in value.text):
            return (value,)
        return [item for item in value.split(";") if item.text]

    def _substitute(self, value: Value) -> Value:
        if name := _COMPUTED_NAME.fullmatch(value.text):
            middle = joined(self._referenced(name[2])).text
            if middle.isidentifier():  # the commonest form by far, and too slow the general way
                return Value.of(name[1] + middle + name[3], value.span)
        levels: list[tuple[str, list[Value]]] = [("", [])]
        start = size = 0
        for mark in _MARK.finditer(value.text):
            if mark[0] == "}" and len(levels) == 1:
                continue
            if mark.start() > start:
                levels[-1][1].append(value[start : mark.start()])
            start = mark.end()
            if mark[0][0] == "\\":
                levels[-1][1].append(Value.of(_ESCAPES.get(mark[0][1], mark[0][1]), value.span))
            elif mark[0] != "}":
                levels.append((mark[0], []))
            else:
                opener, parts = levels.pop()
                found = self._look_up(opener, "".join(part.text for part in parts))
                levels[-1][1].append(found)
                size += len(found.text)
                if size > LONGEST_TEXT:
                    return Value.unknown("a long list", value.span)
        self.work += 2 + size // 50
        whole = Value.concat([*levels[0][1], value[start:]])
        return Value.of(whole.text, whole.span) if len(whole.pieces) > 4 * MOST_SPANS else whole

    def _look_up(self, opener: str, name: str) -> Value:
        if opener == "$ENV{":
            return self.from_environment(name) or EMPTY
        return joined(self._referenced(name) if opener == "${" else self.cached(name) or ())

    def _referenced(self, name: str) -> Items:
        return self.macro_arguments[name] if name in self.macro_arguments else self.get(name) or ()


def _common(name: str, options: Sequence[Items | None]) -> Items | None:
    """The start that all the lists share, then a hole if they differ."""
    lists = [option for option in options if option is not None]
    if len(lists) < len(options):
        return unknown(name) if lists else None
    shared = 0
    for column in zip(*lists, strict=False):
        if any(item.text != column[0].text for item in column):
            break
        shared += 1
    if all(len(option) == shared for option in lists):
        return lists[0]
    start = lists[0][:shared]
    return start if start and start[-1].text == unknown(name)[0].text else start + unknown(name)
