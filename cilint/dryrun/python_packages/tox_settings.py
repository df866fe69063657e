"""tox's INI configuration: its sections, factor conditions and substitutions."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from cilint.dryrun.arguments import shell_words
from cilint.dryrun.budget import work_of
from cilint.dryrun.environment import bounded
from cilint.dryrun.host import Host
from cilint.model.value import EMPTY, NEWLINE, SPACE, Value

MOST_NAMES = 256  # that one list of environments or one condition expands to
MOST_SECTIONS = 4096
LONGEST_NAME = 1000  # with its braces
DEEPEST_SUBSTITUTION = 16

_SECTION = re.compile(r"\[(.+)\]")
_KEY = re.compile(r"([\w.-]++)[ \t]*+[=:]")
_COMMENT = re.compile(r"^\s*+[#;]|\s#")
_CONDITION = re.compile(r"((?>[\w.!{}-]++|,[ \t]*+)++):(?:\s++|\Z)")
_NAMES = re.compile(r"(?>[^,{\n]++|\{[^{}]*+\})++")
_GROUP = re.compile(r"\{([^{}]*+)\}")
_RANGE = re.compile(r"([0-9]{1,3})-([0-9]{1,3})")
_MARK = re.compile(r"\\[{}:;#\[\]]|\[\]|[{}]")
_REFERENCE = re.compile(r"\[([^\[\]]++)\]([\w-]++)")
_HEADER = "[]"  # the key under which a section keeps its own first line
_PATH_SPACE = "\0"  # stands for a space in one of tox's folders, which splits no word
_SYSTEMS = {"linux", "darwin", "win32"}  # factors of every environment, in later releases only

Section = Mapping[str, list[Value]]  # the lines of each key


class Unreadable(Exception):
    """The configuration is broken, or what it means depends on tox's release."""


def key_of(written: str) -> str:
    """Most keys have two spellings, as `setenv` and `set_env`."""
    return written.lower().replace("_", "")


def words_of(line: Value) -> list[Value]:
    """Of a command or of pip's options, from `Settings.lines`."""
    return [with_spaces(word) for word in shell_words(line)]


def with_spaces(text: Value) -> Value:
    return text.becomes(text.text.replace(_PATH_SPACE, " "))


def read_sections(text: Value) -> dict[str, Section]:
    """A line continues a key if it is indented further, as Python's configparser has it."""
    sections: dict[str, Section] = {}
    section: dict[str, list[Value]] = {}
    lines, key_indent, named = None, 0, 0
    for line in text.lines():
        if comment := _COMMENT.search(line.text):
            line = line[: comment.start()]
        if not line.text.strip():
            continue
        indent, line = len(line.text) - len(line.text.lstrip()), line.strip()
        if indent > key_indent and lines is not None:
            lines.append(line)
        elif header := _SECTION.match(line.text):
            section, lines = {_HEADER: [line]}, None
            is_generative = header[1].startswith("testenv:")
            for name in expand_names(header[1]) if is_generative else [header[1]]:
                named += 1
                if sections.setdefault(name, section) is not section or named > MOST_SECTIONS:
                    raise Unreadable
        elif key := _KEY.match(line.text):
            lines = section[key_of(key[1])] = [line[key.end() :].strip()]
            key_indent = indent
        else:
            raise Unreadable
    return sections


def expand_names(text: str) -> list[str]:
    """`a{1,2}-b, c` is a1-b, a2-b and c."""
    waiting, names = _NAMES.findall(text)[::-1], list[str]()
    for _ in range(MOST_NAMES * 4):
        if not waiting:
            return [name for name in names if name]
        name = waiting.pop().strip()
        if len(name) > LONGEST_NAME:
            break
        if group := _GROUP.search(name):
            options = [one for item in group[1].split(",") for one in _options(item.strip())]
            waiting += (name[: group.start()] + one + name[group.end() :] for one in options[::-1])
        else:
            names.append(name)
        if len(waiting) + len(names) > MOST_NAMES:
            break
    raise Unreadable


def _options(item: str) -> list[str]:
    if ends := _RANGE.fullmatch(item):
        return [str(number) for number in range(int(ends[1]), int(ends[2]) + 1)[: MOST_NAMES + 1]]
    if ":" in item or re.fullmatch(r"-[0-9]+|[0-9]+-", item):
        raise Unreadable  # a substitution, or a range whose end is tox's to choose
    return [item]


class Settings:
    """Those of one environment. Read them before the variables change: `{env:}` sees tox's own."""

    def __init__(
        self, host: Host, sections: Mapping[str, Section], name: str, posargs: Sequence[Value]
    ) -> None:
        self._host = host
        self._sections = sections
        self._factors = set(name.split("-"))
        self._posargs = posargs
        self._own = sections.get(f"testenv:{name}", {})
        self._base = sections.get("testenv", {})
        self.keys = (self._own.keys() | self._base.keys()) - {_HEADER}
        host.charge(len(self.keys) // 8)
        self.header = (self._own or self._base or next(iter(sections.values())))[_HEADER][0]
        root = host.files.folder
        self.folder = f"{root}/.tox/{name}"
        self._places = {
            **dict.fromkeys(("toxinidir", "toxroot"), root),
            **dict.fromkeys(("toxworkdir", "workdir"), f"{root}/.tox"),
            "envname": name,
            "envdir": self.folder,
            "envbindir": f"{self.folder}/bin",
            "envpython": f"{self.folder}/bin/python",
            "/": "/",
            ":": ":",
            "opts": "",
            "packages": "{packages}",
        }
        self._depth = 0
        self._resolving: set[str] = set()
        self._assigned: dict[str, tuple[Value, Value]] = {}
        self.variables_known = True
        self._read_assignments(self._written("setenv"), 0)

    def lines(self, key: str) -> list[Value]:
        text = self._substituted(NEWLINE.join(self._written(key)))
        return [line.strip() for line in text.lines() if line.text.strip()]

    def text(self, key: str) -> Value:
        return with_spaces(SPACE.join(self.lines(key)))

    def is_on(self, key: str) -> bool:
        word = self.text(key).text.lower()
        if word not in ("true", "yes", "on", "1", "false", "no", "off", "0", ""):
            raise Unreadable
        return word in ("true", "yes", "on", "1")

    def variables(self) -> list[tuple[Value, Value | None]]:
        """None for one that may not be set: later releases take what follows `;` for a marker."""
        return [
            (name, None if re.search(r"(?<!\\);", value.text) else self._assigned_value(key))
            for key, (name, value) in self._assigned.items()
        ]

    def _written(self, key: str) -> list[Value]:
        lines = self._applying(self._own.get(key, self._base.get(key, [])))
        is_emptied = not lines and any(one.text for one in self._own.get(key, ()))
        if is_emptied and key in self._base:
            raise Unreadable  # later releases fall back on the base
        return lines

    def _applying(self, lines: list[Value]) -> list[Value]:
        """The lines whose conditions hold, with those that continue them."""
        kept: list[Value] = []
        is_open = False
        for line in lines:
            self._host.charge(1 + len(line.text) // 64)
            if condition := _CONDITION.match(line.text):
                line = line[condition.end() :]
                names = expand_names(condition[1])
                self._host.charge(len(names) * (1 + condition[1].count("{")))
                if not any(map(self._holds, names)):
                    if line.text.endswith("\\") != is_open:
                        raise Unreadable
                    continue
            start = kept.pop() + " " if is_open else EMPTY
            self._host.charge(len(start.pieces) // 64)
            is_open = line.text.endswith("\\")
            kept.append(bounded(start + (line[:-1] if is_open else line), "a line of tox's"))
        return [line for line in kept if line.text]

    def _holds(self, condition: str) -> bool:
        factors = {one.lstrip("!"): not one.startswith("!") for one in condition.split("-")}
        if factors.keys() & _SYSTEMS - self._factors:
            raise Unreadable
        return all((name in self._factors) == wanted for name, wanted in factors.items())

    def _referred(self, section: str, key: str) -> list[Value] | None:
        lines = self._sections.get(section, {}).get(key_of(key))
        return None if lines is None else self._applying(lines)

    def _read_assignments(self, lines: list[Value], depth: int) -> None:
        for line in lines:
            name, value = line.partition("=")
            reference = _REFERENCE.fullmatch(line.text[1:-1])
            if value and re.fullmatch(r"\w+", name.text.strip()):
                self._assigned[name.text.strip()] = (name.strip(), value.strip())
            elif reference and (more := self._referred(*reference.groups())) is not None:
                self._read_assignments(more, _deeper(depth))
            else:  # as from `file|.env`, which may replace any of the others
                self.variables_known = False

    def _assigned_value(self, name: str) -> Value:
        if not self.variables_known:
            return Value.unknown(f"${name}", self._assigned[name][1].span)
        self._resolving.add(name)
        value = with_spaces(self._substituted(self._assigned[name][1]))
        self._resolving.discard(name)
        return value

    def _substituted(self, text: Value) -> Value:
        """From the inside out, since a default may hold a substitution."""
        depth, self._depth = self._depth, _deeper(self._depth)
        parts: list[Value] = []
        opened: list[tuple[int, int]] = []  # of each brace: its place in the parts and in the text
        done = 0
        for mark in _MARK.finditer(text.text):
            parts.append(text[done : mark.start()])
            done = mark.end()
            if mark[0] == "}" and opened:
                first, start = opened.pop()
                found = self._replacement(Value.concat(parts[first + 1 :]))
                parts[first:] = [found.via(text[start:done].span)]
            elif mark[0] == "[]":
                parts.append(self._arguments())
            else:
                opened += [(len(parts), mark.start())] if mark[0] == "{" else []
                parts.append(text[done - 1 : done])
            self._host.charge(1 + work_of(parts[-1]))
        self._depth = depth
        return bounded(Value.concat((*parts, text[done:])), "a setting of tox's")

    def _arguments(self) -> Value:
        quote = Value.of("'")
        if any("'" in word.text for word in self._posargs):
            return Value.unknown("{posargs}")
        return SPACE.join(
            quote + word + quote if re.search(r'[\s"]', word.text) else word
            for word in self._posargs
        )

    def _replacement(self, inside: Value) -> Value:
        kind, rest = inside.partition(":")
        if (place := self._places.get(key_of(inside.text))) is not None:
            return Value.of(place.replace(" ", _PATH_SPACE), inside.span)
        if kind.text == "posargs":
            return self._arguments() if self._posargs else rest or EMPTY
        if kind.text == "env" and rest:
            return self._variable(*rest.partition(":"))
        reference = _REFERENCE.fullmatch(inside.text)
        if reference and (lines := self._referred(*reference.groups())) is not None:
            return self._substituted(NEWLINE.join(lines))
        return Value.unknown(f"{{{inside.text[:200]}}}", inside.span)

    def _variable(self, name: Value, default: Value | None) -> Value:
        environment, key = self._host.environment, name.text
        if key in self._assigned and key not in self._resolving:
            return self._assigned_value(key)
        if not (self.variables_known and name.known):
            return Value.unknown(f"${name}", name.span)
        if found := environment.get(key):
            return found
        preset = environment.value(key)
        if preset and default and default.text:
            return default.via(name.span, assumed=True)
        return preset or default or EMPTY


def _deeper(depth: int) -> int:
    if depth >= DEEPEST_SUBSTITUTION:
        raise Unreadable
    return depth + 1
