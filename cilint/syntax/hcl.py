"""HCL and its JSON form, as bake files use them. Every node keeps its offsets."""

from __future__ import annotations

import re
from enum import Enum, auto
from typing import NamedTuple

from cilint.source.text import ParseError
from cilint.syntax.json_text import JsonNode, parse_json

DEEPEST_NESTING = 50

_COMMENT = r"(?:#|//)[^\n]*+|/\*(?s:.*?)(?:\*/|\Z)"
_BLANK = re.compile(rf"(?>[ \t\r]++|{_COMMENT})*+")
_BLANK_LINES = re.compile(rf"(?>\s++|{_COMMENT})*+")
_NAME = re.compile(r"[^\W\d][\w-]*+")
_NUMBER = re.compile(r"[0-9]++(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?")
_STEP = re.compile(rf"\.(?:{_NAME.pattern}|[0-9]++|\*)")
_FOR = re.compile(r"for\s++[^\W\d]")
_HEREDOC = re.compile(r"<<(-?)([\w-]++)\r?\n")
_PLAIN = re.compile(r'(?>[^"\\$%\n]++|[$%](?![$%]?\{))++')
_PLAIN_IN_HEREDOC = re.compile(r"(?>[^$%\n]++|[$%](?![$%]?\{))++\n?|\n")
_ESCAPE = re.compile(r'\\[nrt"\\]|\$\$\{|%%\{')
_ESCAPED = {"\\n": "\n", "\\r": "\r", "\\t": "\t"}
_OPERATOR = re.compile(r"\|\||&&|[=!<>]=|[-+*/%<>]")
_LOOSENESS = {"||": 5, "&&": 4, "==": 3, "!=": 3, "<": 2, ">": 2, "<=": 2, ">=": 2, "+": 1, "-": 1}
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


class Kind(Enum):
    TEXT = auto()
    TEMPLATE = auto()
    NUMBER = auto()
    NAME = auto()  # true, false and null too
    LIST = auto()
    OBJECT = auto()  # keys and values take turns
    INDEX = auto()  # a.b and a["b"]
    CALL = auto()
    OPERATION = auto()  # of one, two or, for `?`, three parts
    OTHER = auto()  # only its extent is read: `for`, a splat, a template with directives


class Node(NamedTuple):
    kind: Kind
    start: int
    end: int
    text: str = ""
    parts: tuple[Node, ...] = ()


class Block(NamedTuple):
    type: str
    label: str
    attributes: dict[str, Node]
    blocks: list[Block]


def parse_hcl(text: str) -> Block:
    """The file, as a block with no type."""
    parser = _Parser(text)
    file = parser.body("", "", 0)
    if parser.at < len(text):
        raise ParseError("expected an attribute or a block", parser.at)
    return file


def parse_hcl_json(text: str, block_types: tuple[str, ...]) -> Block:
    """JSON does not tell blocks from attributes, so the caller names the blocks."""
    file = Block("", "", {}, [])
    for key, member in _members(parse_json(text)).items():
        if key not in block_types:
            file.attributes[key] = _from_json(text, member)
            continue
        for label, body in _members(member).items():
            attributes = {name: _from_json(text, one) for name, one in _members(body).items()}
            file.blocks.append(Block(key, label, attributes, []))
    return file


def _members(node: JsonNode) -> dict[str, JsonNode]:
    if not isinstance(node.data, dict):
        raise ParseError("expected an object", node.start)
    return node.data


def _from_json(text: str, node: JsonNode) -> Node:
    data, start, end = node
    if isinstance(data, list):
        return Node(Kind.LIST, start, end, parts=tuple(_from_json(text, one) for one in data))
    if isinstance(data, dict):
        parts, done = list[Node](), start
        for member in sorted(data.values(), key=lambda one: one.start):
            closing = text.rindex('"', done, member.start)
            key = JsonNode("", text.rindex('"', done, closing), closing + 1)
            parts += (_from_json(text, key), _from_json(text, member))
            done = member.end
        return Node(Kind.OBJECT, start, end, parts=tuple(parts))
    try:
        return _Parser(text, start, end).term(0)
    except ParseError:
        return Node(Kind.OTHER, start, end)


def _template(start: int, end: int, parts: list[Node]) -> Node:
    """A directive decides which of the text around it is kept."""
    if any(part.kind is Kind.OTHER for part in parts):
        return Node(Kind.OTHER, start, end)
    return Node(Kind.TEMPLATE, start, end, parts=tuple(parts))


class _Parser:
    def __init__(self, text: str, start: int = 0, end: int | None = None) -> None:
        self._text = text
        self._end = len(text) if end is None else end
        self._blank = _BLANK  # inside brackets, a line's end is blank too
        self.at = start

    def _match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        found = pattern.match(self._text, self.at, self._end)
        self.at = found.end() if found else self.at
        return found

    def _sees(self, mark: str | tuple[str, ...]) -> bool:
        return self._text.startswith(mark, self.at, self._end)

    def _take(self, mark: str) -> bool:
        self._match(self._blank)
        found = self._sees(mark)
        self.at += len(mark) * found
        return found

    def _expect(self, mark: str) -> None:
        if not self._take(mark):
            raise ParseError(f"expected '{mark}'", self.at)

    def _deeper(self, depth: int) -> int:
        if depth >= DEEPEST_NESTING:
            raise ParseError(f"HCL is nested more than {DEEPEST_NESTING} deep", self.at)
        return depth + 1

    def body(self, block_type: str, label: str, depth: int) -> Block:
        block = Block(block_type, label, {}, [])
        while self._match(_BLANK_LINES) and (name := self._match(_NAME)):
            if self._take("="):
                block.attributes[name[0]] = self._expression(depth)
                continue
            labels = []
            while not self._take("{"):
                word = self.term(depth)
                labels.append(word.text or "".join(part.text for part in word.parts))
            block.blocks.append(self.body(name[0], " ".join(labels), self._deeper(depth)))
            self._expect("}")
        return block

    def _expression(self, depth: int) -> Node:
        depth = self._deeper(depth)
        test = self._operation(max(_LOOSENESS.values()), depth)
        if not self._take("?"):
            return test
        chosen = self._expression(depth)
        self._expect(":")
        other = self._expression(depth)
        return Node(Kind.OPERATION, test.start, other.end, "?", (test, chosen, other))

    def _operation(self, loosest: int, depth: int) -> Node:
        left = self._steps(self.term(depth), depth)
        while self._match(self._blank) and (operator := self._match(_OPERATOR)):
            looseness = _LOOSENESS.get(operator[0], 0)
            if looseness > loosest:
                self.at = operator.start()
                break
            depth = self._deeper(depth)
            right = self._operation(looseness - 1, depth)
            left = Node(Kind.OPERATION, left.start, right.end, operator[0], (left, right))
        return left

    def _steps(self, node: Node, depth: int) -> Node:
        while True:
            start = self.at
            if self._sees(("[*]", ".*")):
                self.at += 2 + self._sees("[")
                key = Node(Kind.OTHER, start, self.at)
            elif step := self._match(_STEP):
                key = Node(Kind.TEXT, start + 1, self.at, step[0][1:])
            elif self._sees("["):
                key = self._enclosed("]", depth)
            else:
                return node
            depth = self._deeper(depth)
            node = Node(Kind.INDEX, node.start, self.at, parts=(node, key))

    def term(self, depth: int) -> Node:
        self._match(self._blank)
        start = self.at
        if self._sees('"'):
            return self._string(depth)
        if self._sees("("):
            inner = self._enclosed(")", depth)
            return Node(Kind.TEMPLATE, start, self.at, parts=(inner,))  # which is its one part
        if self._sees(("[", "{")):
            return self._collection(depth)
        if self._take("!") or self._take("-"):
            depth = self._deeper(depth)
            operand = self._steps(self.term(depth), depth)
            return Node(Kind.OPERATION, start, self.at, self._text[start], (operand,))
        if heredoc := self._match(_HEREDOC):
            return self._heredoc(heredoc, depth)
        if number := self._match(_NUMBER):
            return Node(Kind.NUMBER, start, self.at, number[0])
        if not (name := self._match(_NAME)):
            raise ParseError("expected a value", start)
        if self._sees("("):
            call = self._collection(depth)
            kind = Kind.CALL if call.kind is Kind.LIST else Kind.OTHER
            return Node(kind, start, self.at, name[0], call.parts)
        return Node(Kind.NAME, start, self.at, name[0])

    def _enclosed(self, closer: str, depth: int) -> Node:
        self.at += 1
        outer, self._blank = self._blank, _BLANK_LINES
        inner = self._expression(depth)
        self._expect(closer)
        self._blank = outer
        return inner

    def _collection(self, depth: int) -> Node:
        start, closer = self.at, _CLOSERS[self._text[self.at]]
        kind = Kind.OBJECT if closer == "}" else Kind.LIST
        self.at += 1
        self._match(_BLANK_LINES)
        if _FOR.match(self._text, self.at):
            self._pass_over(closer, depth)
            return Node(Kind.OTHER, start, self.at)
        outer, self._blank = self._blank, _BLANK if kind is Kind.OBJECT else _BLANK_LINES
        parts: list[Node] = []
        while self._match(_BLANK_LINES) and not self._take(closer):
            part = self._expression(depth)
            if closer == "}":
                parts.append(part._replace(kind=Kind.TEXT) if part.kind is Kind.NAME else part)
                if not self._take(":"):
                    self._expect("=")
                part = self._expression(depth)
            parts.append(part)
            kind = Kind.OTHER if self._take("...") else kind
            self._take(",")
        self._blank = outer
        return Node(kind, start, self.at, parts=tuple(parts))

    def _pass_over(self, closer: str, depth: int) -> None:
        depth = self._deeper(depth)
        while self._match(_BLANK_LINES) and not self._take(closer):
            if self.at >= self._end:
                raise ParseError(f"expected '{closer}'", self.at)
            if self._sees('"'):
                self._string(depth)
                continue
            self.at += 1
            if inner := _CLOSERS.get(self._text[self.at - 1]):
                self._pass_over(inner, depth)

    def _string(self, depth: int) -> Node:
        start, parts = self.at, []
        self.at += 1
        while not self._sees('"'):
            parts.append(self._template_part(_PLAIN, depth))
        self.at += 1
        return _template(start, self.at, parts)

    def _heredoc(self, opening: re.Match[str], depth: int) -> Node:
        closing = re.compile(rf"(?<=\n)[ \t]*+{opening[2]}(?=\r?\n|\Z)")
        parts = []
        while not self._match(closing):
            parts.append(self._template_part(_PLAIN_IN_HEREDOC, depth))
        if opening[1]:
            parts = self._dedented(parts)
        return _template(opening.start(), self.at, parts)

    def _dedented(self, parts: list[Node]) -> list[Node]:
        indents = {
            part.start: len(part.text) - len(part.text.lstrip(" \t"))
            for part in parts
            if self._text[part.start - 1] == "\n" and part.text.strip(" \t") != "\n"
        }
        cut = min(indents.values(), default=0)
        return [
            one._replace(start=one.start + cut, text=one.text[cut:])
            if one.start in indents
            else one
            for one in parts
        ]

    def _template_part(self, plain: re.Pattern[str], depth: int) -> Node:
        start = self.at
        if found := self._match(plain):
            return Node(Kind.TEXT, start, self.at, found[0])
        if found := self._match(_ESCAPE):
            return Node(Kind.TEXT, start, self.at, _ESCAPED.get(found[0], found[0][1:]))
        if self._sees(("\\u", "\\U")):
            self.at += 2
            return Node(Kind.OTHER, start, self.at)
        if self._sees(("%{", "${~")):
            self.at += 2
            self._pass_over("}", depth)
            return Node(Kind.OTHER, start, self.at)
        if not self._sees("${"):
            raise ParseError("expected the rest of a string", start)
        self.at += 1
        inner = self._enclosed("}", depth)
        return Node(Kind.TEMPLATE, start, self.at, parts=(inner,))
