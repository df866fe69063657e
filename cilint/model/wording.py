"""A file's text as its programs get it: in YAML, without quotes, escapes and folding.

It is for asking whether text that the dry run did not follow may bear on a finding. The answer is
the same in every style of YAML.
"""

from __future__ import annotations

from bisect import bisect_right
from functools import lru_cache

from cilint.source.text import Excerpt, ParseError, SourceFile, Span
from cilint.syntax import yaml


class Wording:
    """Each YAML key and value starts a line. Comments and titles are left out."""

    def __init__(self, file: SourceFile) -> None:
        nodes = [node for document in _documents(file) for node in yaml.walk(document)]
        self._mappings = [node for node in nodes if isinstance(node, yaml.Mapping)]
        self._lists = [node.span for node in nodes if isinstance(node, yaml.Sequence)]
        excerpts = self._scalars(nodes) if nodes else [file.excerpt()]
        self.text = "\n".join(excerpt.text for excerpt in excerpts)
        self._runs = [(0, 0, 0)]  # start in the file, start in the text, length
        offset = 0
        for excerpt in excerpts:
            for length, span in excerpt.runs:
                self._runs.append((span.start, offset, length))
                offset += length
            offset += len("\n")

    def _scalars(self, nodes: list[yaml.Node]) -> list[Excerpt]:
        titles = {id(one.get("name")) for one in self._mappings if "run" in one or "uses" in one}
        kept = [node for node in nodes if isinstance(node, yaml.Scalar) and id(node) not in titles]
        return [node.excerpt for node in sorted(kept, key=lambda node: node.span.start)]

    def _offset(self, in_file: int) -> int:
        start, offset, length = self._runs[bisect_right(self._runs, in_file, key=_first) - 1]
        return offset + min(in_file - start, length)

    def after(self, span: Span, within: Span | None = None) -> str:
        return self.text[self._offset(span.end) : within and self._offset(within.end)]

    def before_on_line(self, span: Span) -> str:
        end = self._offset(span.start)
        return self.text[self.text.rfind("\n", 0, end) + 1 : end]

    def line_round(self, span: Span) -> str:
        return self.before_on_line(span) + self.of(span) + self.after(span).partition("\n")[0]

    def of(self, span: Span) -> str:
        return self.text[self._offset(span.start) : self._offset(span.end)]

    def job_of(self, step: Span) -> Span | None:
        """The mapping that holds the list in which this step stands."""
        lists = [span for span in self._lists if span.holds(step) and span != step]
        steps = max(lists, key=lambda span: span.start, default=step)
        holders = (one.span for one in self._mappings if one.span.holds(steps))
        return max(holders, key=lambda span: span.start, default=None)

    def key_of(self, span: Span) -> str:
        """The nearest key whose value holds this text; outside YAML, what precedes it."""
        keys = [key for one in self._mappings for key, node in one.pairs if node.span.holds(span)]
        nearest = max(keys, key=lambda key: key.span.start, default=None)
        return nearest.text if nearest else self.before_on_line(span)

    def keys_below(self, key: Span) -> set[str]:
        """Those of the mapping that is this key's value."""
        nodes = (node for one in self._mappings for at, node in one.pairs if at.span.holds(key))
        found = next(nodes, None)
        return {name.text for name, _ in found.pairs} if isinstance(found, yaml.Mapping) else set()

    def keys_under(self, name: str) -> dict[str, Span]:
        """Those of the top-level mapping with this name."""
        pairs = self._mappings[0].mapping(name).pairs if self._mappings else ()
        return {key.text: key.span for key, _ in pairs}


@lru_cache(maxsize=16)
def wording(file: SourceFile) -> Wording:
    return Wording(file)


def text_after(span: Span, within: Span | None = None) -> str:
    """To the end of `within` if that holds the span, or else of the file."""
    return wording(span.file).after(span, within if within and within.holds(span) else None)


def _documents(file: SourceFile) -> list[yaml.Node]:
    try:
        return yaml.parse_yaml(file) if file.path.endswith((".yml", ".yaml")) else []
    except ParseError:
        return []


def _first(run: tuple[int, int, int]) -> int:
    return run[0]
