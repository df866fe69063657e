"""How each consumer reads a list of GPU targets, and under which names it takes one."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

from cilint.facts import cuda, torch
from cilint.facts.tables import table
from cilint.model.machine import Backend

_GFX = re.compile(r"(?i:gfx)[\w-]+(?::[a-z]+[+-])*|amdgcnspirv", re.A)
_NUMBER = re.compile(r"(?:sm_?|compute_|lto_)?([0-9]{1,2}\.?[0-9][a-z]?)(?![0-9.])", re.I)
_DECORATED = re.compile(rf"{_NUMBER.pattern}(\+ptx|-real|-virtual)?", re.I)


class Grammar(NamedTuple):
    """The fields are described in schemas/facts/target_lists.schema.json."""

    name: str
    backend: Backend
    consumer: str
    join: str
    spelling: str
    failure: str
    project: str | None = None
    variables: tuple[str, ...] = ()
    defines: tuple[str, ...] = ()
    split: str = "(?!)"
    item: str = "(?!)"
    words: str = "(?!)"
    ptx: str = "(?!)"
    strict: bool = False
    tolerates: str | None = None
    old_words: str = "(?!)"
    old_target: str | None = None
    switch: str | None = None
    sign: str = "(?!)"
    beaten_by: tuple[str, ...] = ()

    @property
    def is_torch(self) -> bool:
        return self.name in ("torch-extension", "torch-cmake")

    @property
    def any_list(self) -> str:
        """A valid one, to try a project's conditions with."""
        return self.spell("sm_90")

    def is_word(self, text: str) -> bool:
        return bool(re.fullmatch(self.words, text))

    def parses(self, item: str) -> bool:
        if re.fullmatch(self.item, item) or (self.spelling == "gfx" and _GFX.fullmatch(item)):
            return True
        if self.name == "torch-extension":
            return item[:1].isupper() and bool(torch.extension_releases(item))
        return self.is_torch and item.removesuffix("+PTX") in torch.named_arches()

    def target(self, item: str) -> str | None:
        """The normal name of an item that parses: sm_90a, or gfx942 without its features."""
        if item.lower().startswith("gfx"):
            return item.partition(":")[0]
        found = _NUMBER.match(item) if self.spelling != "gfx" or item[:3] == "sm_" else None
        return f"sm_{found[1].replace('.', '')}" if found else None

    def respelt(self, item: str) -> str | None:
        """How to write what another consumer would take for a target."""
        if self.parses(item):
            return item
        found = _DECORATED.fullmatch(item) if self.spelling != "gfx" else None
        target = cuda.parse_target(found[1]) if found else None
        if not found or not target or not cuda.ever_existed(target.name):
            return None
        text = self.spell(target.name)
        ptx = self.is_torch and (found[2] or "").lower() in ("+ptx", "-virtual")
        return (text + "+PTX" * ptx) if self.parses(text) else None

    def spell(self, name: str) -> str:
        target = cuda.parse_target(name)
        if target is None or self.spelling in ("sm", "gfx"):
            return name
        point = "." if self.spelling == "dotted" else ""
        return f"{target.major}{point}{target.number % 10}{target.suffix}"


@cache
def grammars() -> Mapping[str, Grammar]:
    found = {}
    for name, row in table("target_lists")["grammars"].items():
        fields: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in row.items()}
        del fields["source"]
        found[name] = Grammar(name, **fields)._replace(backend=Backend(row["backend"]))
    return found


def flag_settings(backend: Backend) -> list[str]:
    """The variables and `-D` options that hold flags for that backend's compiler."""
    names: list[str] = table("target_lists")["flag_settings"].get(backend, [])
    return names
