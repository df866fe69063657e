"""Whether a name looks like a slip of the fingers for another."""

from __future__ import annotations

import re
from collections.abc import Iterable

_SHORTEST = 8  # shorter names are one edit from too many real ones
_SHORTEST_FOR_TWO_EDITS = 14
_SHORTEST_FOR_A_WRONG_LETTER = 10
_SHORT_WORD = 4


class Index:
    """Many names, kept so that a search passes over most of them."""

    def __init__(self, names: Iterable[str]) -> None:
        self._by_length: dict[int, list[str]] = {}
        for name in names:
            self._by_length.setdefault(len(name), []).append(name)

    def closest(self, name: str) -> str | None:
        limit = _most_edits(name)
        lengths = range(len(name) - limit, len(name) + limit + 1)
        return closest(name, (one for size in lengths for one in self._by_length.get(size, ())))


def closest(name: str, candidates: Iterable[str]) -> str | None:
    """The candidate that `name` most likely misspells; None if it is one of them."""
    if len(name) < _SHORTEST:
        return None
    limit = _most_edits(name)
    first, middle, last = _thirds(name)
    letters = set(name)
    near = []
    for other in (one for one in candidates if first in one or middle in one or last in one):
        if abs(len(other) - len(name)) > limit or len(letters.difference(other)) > limit:
            continue
        if other == name:
            return None
        count = edits(name, other, limit)
        if count <= limit and not _is_sibling(name, other, count):
            near.append((count, other))
    return min(near)[1] if near else None


def _most_edits(name: str) -> int:
    return 2 if len(name) >= _SHORTEST_FOR_TWO_EDITS else 1


def _thirds(name: str) -> tuple[str, str, str]:
    """Two edits leave one whole. A letter lies between them, so that no swap spoils two."""
    size = (len(name) - 2) // 3
    return name[: -2 * size - 2], name[-2 * size - 1 : -size - 1], name[-size:]


def edits(one: str, other: str, limit: int) -> int:
    """Insertions, deletions, replacements and swaps of neighbours, counted up to `limit + 1`."""
    same = 0
    for mine, theirs in zip(one, other, strict=False):
        if mine != theirs:
            break
        same += 1
    one, other = one[same:], other[same:]
    if not one or not other or limit == 0:
        return min(max(len(one), len(other)), limit + 1)
    rests = [(one[1:], other), (one, other[1:]), (one[1:], other[1:])]
    if one[:2] == other[1::-1]:
        rests.append((one[2:], other[2:]))
    return 1 + min(edits(mine, theirs, limit - 1) for mine, theirs in rests)


def _is_sibling(name: str, other: str, count: int) -> bool:
    """Whether two close names more likely differ on purpose."""
    if re.sub("[0-9]", "", name) == re.sub("[0-9]", "", other):
        return True
    if len(name) == len(other) < _SHORTEST_FOR_A_WRONG_LETTER and sorted(name) != sorted(other):
        return True
    mine, theirs = name.split("_"), other.split("_")
    # Scripts give their own variables such names: CUDA_ARCHS, GPU_ARCH, _MAX_JOBS.
    if name.strip("_") == other or (len(mine) == 2 and _stem(name) == _stem(other)):
        return True
    if len(mine) != len(theirs):
        return set(mine) > set(theirs) or set(mine) < set(theirs)
    changed = [(a, b) for a, b in zip(mine, theirs, strict=True) if a != b]
    if len(changed) > 1:
        return False
    word, known = changed[0]
    if word == mine[0] and word.startswith(known) and word != known + known[-1]:
        return True  # a product that is named after another: TORCHAO, PYTORCH3D
    if count > 1:  # MIN for MAX, or another product's prefix
        is_prefix = word == mine[0] and len(word) == len(known)
        return is_prefix or min(len(word), len(known)) <= _SHORT_WORD
    # RCCL for NCCL, XPU for GPU
    return len(word) == len(known) <= _SHORT_WORD and word[1:] == known[1:]


def _stem(name: str) -> str:
    return name.replace("_", "").removesuffix("S")
