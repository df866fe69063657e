"""Text that remembers where each piece of it came from, and may have holes.

A hole stands for text that the files do not tell. It is one private-use character, the same for
the same unknown, so it passes through parsers and text filters like any other character.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import NamedTuple

from cilint.source.text import Excerpt, Span

_FIRST_HOLE, _LAST_HOLE = 0xF0000, 0x10FFFD
HOLE = re.compile(f"[{chr(_FIRST_HOLE)}-{chr(_LAST_HOLE)}]")

_FEW_PIECES = 6
_new = tuple.__new__  # takes half the time of a named tuple's own constructor

_holes: dict[str, str] = {}
_hole_names: dict[str, str] = {}
_expected: set[str] = set()


def hole(name: str, *, expected: bool = False) -> str:
    """The character for the unknown that users know as `name`, such as `$CUDA_HOME`.

    An expected one is a trigger, a secret or a cache hit: a test on it goes each way some day.
    """
    if name not in _holes:
        character = chr(_FIRST_HOLE + len(_holes) % (_LAST_HOLE - _FIRST_HOLE))
        _holes[name], _hole_names[character] = character, shown(name)[:200]
    if expected:
        _expected.add(_holes[name])
    return _holes[name]


def is_expected(text: str) -> bool:
    return _expected.issuperset(HOLE.findall(text))


def is_known(text: str) -> bool:
    return text.isascii() or not HOLE.search(text)


def shown(text: str) -> str:
    """Text for people, with each hole under its name."""
    if text.isascii():
        return text
    return HOLE.sub(lambda found: _hole_names.get(found[0], "?"), text)


class Hop(NamedTuple):
    """A place that text passed on its way, such as the `$ARCHS` that expanded to it."""

    span: Span
    previous: Hop | None
    assumed: bool = False  # a default, taken although the machine may set the variable


class Piece(NamedTuple):
    length: int
    span: Span | None
    hop: Hop | None = None

    def cut(self, start: int, end: int) -> Piece:
        span = self.span
        if span and span.end - span.start == self.length:
            span = _new(Span, (span.file, span.start + start, span.start + end))
        return _new(Piece, (end - start, span, self.hop))


class Value:
    """Immutable. Slicing, splitting and joining keep each character's origin."""

    __slots__ = ("_ends", "pieces", "text")
    _ends: list[int]  # of the pieces; worked out when a value of many is first sliced

    def __init__(self, text: str, pieces: tuple[Piece, ...]) -> None:
        self.text = text
        self.pieces = pieces

    @staticmethod
    def of(text: str, span: Span | None = None) -> Value:
        return Value(text, (_new(Piece, (len(text), span, None)),))

    @staticmethod
    def written(excerpt: Excerpt) -> Value:
        return Value(excerpt.text, tuple(Piece(*run) for run in excerpt.runs))

    @staticmethod
    def unknown(name: str, span: Span | None = None, *, expected: bool = False) -> Value:
        return Value.of(hole(name, expected=expected), span)

    @staticmethod
    def concat(parts: Iterable[Value]) -> Value:
        text = ""
        pieces: list[Piece] = []
        for part in parts:
            if not text:
                text, pieces = part.text, [*part.pieces] or pieces
            elif part.text:
                text += part.text
                pieces += part.pieces
        return Value(text, tuple(pieces))

    def __repr__(self) -> str:
        return f"Value({str(self)!r})"

    def __str__(self) -> str:
        return shown(self.text)

    def __add__(self, other: Value | str) -> Value:
        return Value.concat((self, Value.of(other) if isinstance(other, str) else other))

    def __getitem__(self, part: slice) -> Value:
        start, end, _ = part.indices(len(self.text))
        if end - start == len(self.text):
            return self
        if start < end and len(self.pieces) == 1:
            return Value(self.text[start:end], (self.pieces[0].cut(start, end),))
        end = max(start, end)
        kept = []
        first, offset = self._piece_at(start) if len(self.pieces) > _FEW_PIECES else (0, 0)
        for index in range(first, len(self.pieces)):
            piece = self.pieces[index]
            stop = offset + piece.length
            if start <= offset < stop < end:
                kept.append(piece)
            elif stop > start or (start == end and stop == len(self.text)):
                kept.append(piece.cut(max(start - offset, 0), min(end, stop) - offset))
                if stop >= end:
                    break
            offset = stop
        return Value(self.text[start:end], tuple(kept))

    def _piece_at(self, position: int) -> tuple[int, int]:
        """Which piece holds this position, and where that piece starts."""
        if not hasattr(self, "_ends"):
            self._ends = list(accumulate(piece.length for piece in self.pieces))
        index = min(bisect_right(self._ends, position), len(self._ends) - 1)
        return index, self._ends[index - 1] if index else 0

    @property
    def known(self) -> bool:
        return is_known(self.text)

    @property
    def assumed(self) -> bool:
        return any(hop.assumed for hop in self._hops())

    @property
    def span(self) -> Span | None:
        """Where the text was first written: the first piece, with those that adjoin it."""
        whole = None
        for piece in self.pieces:
            if piece.span is None:
                continue
            if whole is None:
                whole = piece.span
            elif piece.span.file is whole.file and 0 <= piece.span.start - whole.end <= 1:
                whole = whole.through(piece.span)
            else:
                break
        return whole

    @property
    def literal_span(self) -> Span | None:
        """The span that spells out exactly this text, and so can be edited to change it."""
        span = self.span
        return span if span and span.text == self.text else None

    @property
    def spans(self) -> list[Span]:
        """Where each piece was first written."""
        return list(dict.fromkeys(piece.span for piece in self.pieces if piece.span))

    @property
    def route(self) -> list[Span]:
        """The places that the text passed, the latest first."""
        return list(dict.fromkeys(hop.span for hop in self._hops()))

    def _hops(self) -> Iterator[Hop]:
        for piece in self.pieces:
            hop = piece.hop
            while hop:
                yield hop
                hop = hop.previous

    def via(self, span: Span | None, *, assumed: bool = False) -> Value:
        if span is None:
            return self
        pieces = []
        before, after = None, _new(Hop, (span, None, assumed))
        for size, at, hop in self.pieces:
            if hop is not before:  # neighbours have mostly come the same way
                before, after = hop, _new(Hop, (span, hop, assumed))
            pieces.append(_new(Piece, (size, at, after)))
        return Value(self.text, tuple(pieces))

    def becomes(self, text: str) -> Value:
        """Other text that was computed from this, and so has its origin."""
        if len(text) == len(self.text):
            return Value(text, self.pieces)
        hop = next((piece.hop for piece in self.pieces if piece.hop), None)
        return Value(text, (Piece(len(text), self.span, hop),))

    def join(self, parts: Iterable[Value]) -> Value:
        joined: list[Value] = []
        for part in parts:
            joined += (self, part)
        return Value.concat(joined[1:])

    def strip(self, characters: str | None = None) -> Value:
        start = len(self.text) - len(self.text.lstrip(characters))
        return self[start : len(self.text.rstrip(characters))]

    def rstrip(self, characters: str | None = None) -> Value:
        return self[: len(self.text.rstrip(characters))]

    def partition(self, separator: str) -> tuple[Value, Value | None]:
        """What precedes the first separator, and what follows it if there is one."""
        index = self.text.find(separator)
        return (self, None) if index < 0 else (self[:index], self[index + len(separator) :])

    def split(self, separator: str) -> list[Value]:
        parts, start = [], 0
        for text in self.text.split(separator):
            parts.append(self[start : start + len(text)])
            start += len(text) + len(separator)
        return parts

    def findall(self, pattern: str | re.Pattern[str]) -> list[Value]:
        return [self[found.start() : found.end()] for found in re.finditer(pattern, self.text)]

    def search(self, pattern: str | re.Pattern[str], group: int | str = 0) -> Value | None:
        found = re.search(pattern, self.text)
        if not found or found.start(group) < 0:
            return None
        return self[found.start(group) : found.end(group)]

    def words(self) -> list[Value]:
        return self.findall(r"\S+")

    def lines(self) -> list[Value]:
        lines = self.split("\n")
        return lines if lines[-1].text else lines[:-1]


EMPTY = Value("", ())
SPACE = Value.of(" ")
NEWLINE = Value.of("\n")
