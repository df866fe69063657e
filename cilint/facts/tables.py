"""Loads a table on first use. The tests, not each run, check it against its schema."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import tomli  # tomllib, compiled: three times as fast

DATA = Path(__file__).parent / "data"


@cache
def table(name: str) -> dict[str, Any]:
    return tomli.loads((DATA / f"{name}.toml").read_text(encoding="utf-8"))


def fields(row: Mapping[str, Any], *others: str) -> dict[str, Any]:
    """A row without its source and those other keys, to make a named tuple of."""
    return {key: value for key, value in row.items() if key not in ("source", *others)}
