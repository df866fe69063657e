"""YAML as nodes that keep their spelling and their place, built from ruamel.yaml's events."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from cilint.source.text import Excerpt, ParseError, PastLimit, SourceFile, Span

DEEPEST_NESTING = 100
MOST_NODES = 50_000  # as written
MOST_EXPANDED = 200_000  # nodes, with aliases expanded
_NODE_LENGTH = 20  # when expanded, a scalar counts once more for so many characters

_PROPERTIES = re.compile(r"(?:[&!]\S*(?:\s+#[^\n]*)*\s*)*")
_LINE = re.compile(r"[^ \t\n](?:[^\n]*[^ \t\n])?")
_SINGLE_QUOTED = re.compile(r"(?P<escape>'')|[^ \t\n']+")
_DOUBLE_QUOTED = re.compile(
    r"(?P<blank>\\(?:[nt \t\n]|(?:x|u00|U000000)(?:09|0[aA]|20)))"
    r"|(?P<escape>\\(?:x..|u....|U........|.))|[^ \t\n\\]+"
)
_NULLS = ("", "~", "null", "Null", "NULL")
_BLANKS = re.compile(r"[ \t\n]*")


class Scalar:
    """`style` is empty for a plain scalar, else the quote or the block indicator."""

    def __init__(self, text: str, style: str, whole: Span, tag: str | None) -> None:
        self.text = text
        self.style = style
        self.tag = tag
        self._whole = whole

    @cached_property
    def span(self) -> Span:
        """With its quotes or block header, without an anchor or a tag."""
        file, start, end = self._whole
        properties = _PROPERTIES.match(file.text, start, end)
        return Span(file, properties.end() if properties else start, end)

    @cached_property
    def excerpt(self) -> Excerpt:
        file, start, end = self.span
        if self.style in ("|", ">"):
            start = file.text.find("\n", start, end) + 1 or end
        elif self.style:
            start, end = start + 1, end - 1
        if file.text[start:end] == self.text:
            return file.excerpt(start, end)
        return Excerpt(self.text, tuple(_merged(self._runs(Span(file, start, end)))))

    def _runs(self, body: Span) -> Iterator[tuple[int, Span]]:
        """Every style keeps what is not blank in order, so the two texts can be walked in step."""
        file, raw, end = body
        chunks = {"'": _SINGLE_QUOTED, '"': _DOUBLE_QUOTED}.get(self.style, _LINE)
        done = 0
        for chunk in chunks.finditer(file.text, raw, end):
            if chunk.lastgroup == "blank":
                continue
            blanks = _BLANKS.match(self.text, done)
            start = blanks.end() if blanks else done
            length = min(1 if chunk.lastgroup else len(chunk[0]), len(self.text) - start)
            yield start - done, Span(file, raw, chunk.start())
            yield length, Span(file, *chunk.span())
            done, raw = start + length, chunk.end()
        yield len(self.text) - done, Span(file, raw, min(end, raw + len(self.text) - done))


def _merged(runs: Iterable[tuple[int, Span]]) -> list[tuple[int, Span]]:
    merged: list[tuple[int, Span]] = []
    for length, span in runs:
        if not length:
            continue
        if merged and length == span.end - span.start:
            last_length, last = merged[-1]
            if last.end == span.start and last_length == last.end - last.start:
                merged[-1] = (last_length + length, last.through(span))
                continue
        merged.append((length, span))
    return merged


class Sequence:
    def __init__(self, span: Span, tag: str | None, flow: bool) -> None:
        self.span = span
        self.tag = tag
        self.flow = flow
        self.items: list[Node] = []


class Mapping:
    """`pairs` is as written, duplicates and merge keys included: each CI system judges those."""

    def __init__(self, span: Span, tag: str | None, flow: bool) -> None:
        self.span = span
        self.tag = tag
        self.flow = flow
        self.pairs: list[tuple[Scalar, Node]] = []

    @cached_property
    def _by_name(self) -> dict[str, tuple[Scalar, Node]]:
        return {key.text: (key, node) for key, node in self.pairs}

    def __contains__(self, name: str) -> bool:
        return name in self._by_name

    def get(self, name: str) -> Node | None:
        return self._by_name[name][1] if name in self else None

    def key(self, name: str) -> Scalar | None:
        return self._by_name[name][0] if name in self else None

    def scalar(self, name: str) -> Scalar | None:
        node = self.get(name)
        return node if isinstance(node, Scalar) else None

    def mapping(self, name: str) -> Mapping:
        """The mapping under `name`, or an empty one."""
        node = self.get(name)
        return node if isinstance(node, Mapping) else Mapping(self.span, None, False)

    def sequence(self, name: str) -> list[Node]:
        """The items under `name`; a lone node counts as one."""
        node = self.get(name)
        if isinstance(node, Sequence):
            return node.items
        return [] if node is None or is_null(node) else [node]


Node = Scalar | Sequence | Mapping


def is_null(node: Node) -> bool:
    return isinstance(node, Scalar) and not node.style and node.text in _NULLS


def walk(node: Node) -> Iterator[Node]:
    """Each node once, keys too, however many aliases lead to it."""
    seen = set()
    pending = [node]
    while pending:
        node = pending.pop()
        if id(node) not in seen:
            seen.add(id(node))
            yield node
            if isinstance(node, Sequence):
                pending += reversed(node.items)
            elif isinstance(node, Mapping):
                pending += (part for pair in reversed(node.pairs) for part in reversed(pair))


def relocate(root: Node, span: Span) -> None:
    """Make every node of a document that lies in no file of the user's stand at one place."""
    for node in walk(root):
        node.span = span
        if isinstance(node, Scalar):
            # Runs as long as the span would map into it character by character.
            sizes = (
                (1, len(node.text) - 1) if len(node.text) == len(span.text) else (len(node.text),)
            )
            node.excerpt = Excerpt(node.text, tuple((size, span) for size in sizes))


def parse_yaml(file: SourceFile) -> list[Node]:
    """The documents of a file. An alias is the very node that its anchor names."""
    from ruamel.yaml.error import YAMLError

    try:
        return _Builder(file).documents(_fast_events(file.text))
    except (ImportError, YAMLError):
        pass  # the C parser refuses some valid YAML, such as [nvidia/cuda:12.1]
    try:
        return _Builder(file).documents(_pure_events(file.text))
    except YAMLError as error:
        raise _explained(error) from None
    except (AssertionError, ValueError, OverflowError) as error:
        raise ParseError(f"it is not YAML ({error})", 0) from None


def _fast_events(text: str) -> Iterator[Any]:
    from _ruamel_yaml import CParser

    return iter(CParser(text).get_event, None)


def _pure_events(text: str) -> Iterator[Any]:
    from ruamel.yaml import YAML

    events: Iterator[Any] = YAML(typ="safe", pure=True).parse(text)
    return events


def _explained(error: Any) -> ParseError:
    if mark := getattr(error, "problem_mark", None):
        context = f" {error.context}" if error.context else ""
        unclosed = error.context_mark and "stream" in (error.problem or "")
        return ParseError(
            f"{error.problem}{context}", (error.context_mark if unclosed else mark).index
        )
    return ParseError(getattr(error, "reason", "it is not YAML"), getattr(error, "position", 0))


def _whole(text: str) -> str:
    """JSON writers escape a character beyond U+FFFF as two halves."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def _within_nesting(depth: int, span: Span) -> int:
    if depth > DEEPEST_NESTING:
        raise PastLimit(f"it is past the nesting limit of {DEEPEST_NESTING}", span.start)
    return depth


class _Builder:
    def __init__(self, file: SourceFile) -> None:
        self.file = file
        self.anchors: dict[str, tuple[Node, int, int]] = {}  # with its size and height
        self.written = 0
        self.count = 0
        self.deepest = 0  # within the node that is being built

    def documents(self, events: Iterator[Any]) -> list[Node]:
        return [
            self.node(next(events), events, 0)
            for event in events
            if type(event).__name__ == "DocumentStartEvent"
        ]

    def node(self, event: Any, events: Iterator[Any], depth: int) -> Node:
        kind = type(event).__name__
        span = Span(self.file, event.start_mark.index, event.end_mark.index)
        if kind == "AliasEvent":
            return self.aliased(event.anchor, span, depth)
        before, deepest = self.count, self.deepest
        self.deepest = _within_nesting(depth, span)
        self.count += 1
        self.written += 1
        if self.written > MOST_NODES:
            raise PastLimit(f"it is past the limit of {MOST_NODES} nodes", span.start)
        tag = str(event.tag) if event.tag else None
        node: Node
        if kind == "ScalarEvent":
            node = Scalar(_whole(event.value.replace("\a", "")), event.style or "", span, tag)
            self.count += len(node.text) // _NODE_LENGTH
        else:
            node = (Sequence if kind == "SequenceStartEvent" else Mapping)(
                span, tag, bool(event.flow_style)
            )
            self.fill(node, events, depth + 1)
        if event.anchor:
            self.anchors[event.anchor] = (node, self.count - before, self.deepest - depth)
        self.deepest = max(deepest, self.deepest)
        return node

    def fill(self, node: Sequence | Mapping, events: Iterator[Any], depth: int) -> None:
        last: Node = node
        while not type(event := next(events)).__name__.endswith("EndEvent"):
            last = self.node(event, events, depth)
            if isinstance(node, Sequence):
                node.items.append(last)
            elif isinstance(last, Scalar):
                node.pairs.append((last, last := self.node(next(events), events, depth)))
            else:
                raise ParseError("a key must be plain text, not a list or a map", last.span.start)
        # A block's end mark lies at the next token, beyond any comments.
        end = event.end_mark.index if node.flow or last.span.end < node.span.end else last.span.end
        node.span = Span(self.file, node.span.start, end)

    def aliased(self, anchor: str, span: Span, depth: int) -> Node:
        if anchor not in self.anchors:
            raise ParseError(f"the alias *{anchor} has no finished anchor before it", span.start)
        node, size, height = self.anchors[anchor]
        self.deepest = max(self.deepest, _within_nesting(depth + height, span))
        self.count += size
        if self.count > MOST_EXPANDED:
            message = f"its aliases expand past the limit of {MOST_EXPANDED} nodes"
            raise PastLimit(message, span.start)
        return node
