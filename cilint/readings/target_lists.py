"""One list of GPU targets, split as its consumer splits it."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from cilint.facts import torch
from cilint.facts.target_lists import Grammar, grammars
from cilint.model.machine import Backend
from cilint.model.setting import Setting
from cilint.model.value import Value

_GENCODE = re.compile(r"""arch=([^,]*),\s*code=(.*)""", re.S)
_CODE_WRAPPING = "[]\"'\\ "


class Item(NamedTuple):
    value: Value
    name: str | None  # sm_90a, gfx942; None for a word such as `native`, or for unknown text
    ptx: bool = False  # it embeds PTX, which later GPUs can compile


class TargetList(NamedTuple):
    grammar: Grammar
    name: str  # of the variable, the -D option or the compiler's option
    value: Value
    items: tuple[Item, ...]
    refused: tuple[Value, ...]  # what the consumer cannot parse
    setting: Setting | None = None
    certain: bool = True  # False if the files do not show that this consumer reads it
    filtered: bool = False  # the project may make another list of it
    replaced: bool = False  # CMake tests its compiler with it, but the project builds with another
    partial: bool = False  # the build may have other targets, which no list shows
    virtual: Item | None = None  # the arch= of a -gencode, which is compiled for but not embedded

    @property
    def backend(self) -> Backend:
        names = [item.name for item in self.items if item.name]
        return Backend.CUDA if names and names[0].startswith("sm_") else self.grammar.backend

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(item.name for item in self.items if item.name))

    @property
    def complete(self) -> bool:
        """Whether `names` is all that it asks for."""
        is_named = bool(self.items) and all(item.name for item in self.items)
        return is_named and not self.refused and not self.partial


def read_list(grammar: Grammar, name: str, value: Value) -> TargetList:
    items, refused = [], []
    for start, end, targets in _parsed(grammar.name, value.text):
        part = value[start:end]
        if targets is None:
            refused.append(part)
        else:
            items += [Item(part, *target) for target in targets]
    return TargetList(grammar, name, value, tuple(items), tuple(refused))


def read_setting(grammar: Grammar, setting: Setting) -> TargetList:
    return read_list(grammar, setting.name, setting.value)._replace(setting=setting)


def read_gencode(value: Value) -> TargetList:
    """From `arch=compute_80,code=[sm_80,compute_80]`."""
    grammar = grammars()["nvcc-code"]
    found = _GENCODE.fullmatch(value.text.strip("\"'"))
    virtual, codes = value.search(r"arch=([^,]*)", 1), value.search(r"code=(.*)", 1)
    if not found or not virtual or not codes:
        is_swapped = bool(virtual and codes)
        refused = (value,) if value.known and not is_swapped else ()
        return TargetList(grammar, "-gencode", value, (Item(value, None),), refused)
    listed = read_list(grammar, "-gencode", codes.strip(_CODE_WRAPPING))._replace(value=value)
    if virtual.known and not (virtual.text[:3] != "sm_" and grammar.parses(virtual.text)):
        return listed._replace(refused=(virtual, *listed.refused))
    return listed._replace(virtual=Item(virtual, grammar.target(virtual.text)))


_Targets = tuple[tuple[str | None, bool], ...]


@lru_cache(maxsize=1024)
def _parsed(name: str, text: str) -> tuple[tuple[int, int, _Targets | None], ...]:
    grammar = grammars()[name]
    if not text:
        return ()
    if grammar.is_word(text):
        held = [grammar.old_target] if re.fullmatch(grammar.old_words, text) else []
        return ((0, len(text), tuple((target, False) for target in (*held, None))),)
    parts, start = [], 0
    for item in re.split(grammar.split, text):
        if item or grammar.strict:
            parts.append((start, start + len(item), _targets(grammar, item)))
        start += len(item) + 1
    return tuple(parts)


def _targets(grammar: Grammar, item: str) -> _Targets | None:
    if not Value.of(item).known:
        return ((None, False),)
    if not grammar.parses(item):
        return None
    if grammar.is_torch and item[:1].isalpha():
        # Releases differ in what a generation stands for, but for a desktop one's first member.
        first = torch.named_arches().get(item.removesuffix("+PTX"), ("",))[0]
        return ((None if "Tegra" in item else grammar.target(first), False), (None, False))
    return ((grammar.target(item), bool(re.fullmatch(grammar.ptx, item))),)
