"""Checks a user's data against a schema, and words what is wrong with it."""

from __future__ import annotations

import json
import posixpath
from collections.abc import Iterator
from functools import cache, reduce
from operator import getitem
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from cilint.engine.errors import did_you_mean
from cilint.engine.plain_validity import is_plainly_valid
from cilint.syntax.toml_text import KeyPath

if TYPE_CHECKING:
    from jsonschema import ValidationError
    from jsonschema.protocols import Validator

_PACKAGE = Path(__file__).parent.parent
_KINDS = {
    "array": "a list",
    "object": "a table",
    "string": "text in quotes",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
}


class Problem(NamedTuple):
    key: KeyPath
    message: str

    def __str__(self) -> str:
        parts = (f"[{part}]" if isinstance(part, int) else f".{part}" for part in self.key)
        key = "".join(parts).removeprefix(".")
        return f"{key}: {self.message}" if key else self.message


def folder() -> Path:
    """Beside the package in a checkout; inside it once installed."""
    beside = _PACKAGE.parent / "schemas"
    is_checkout = (_PACKAGE.parent / "pyproject.toml").is_file()
    has_ours = (beside / "facts" / "flag_patterns.schema.json").is_file()
    return beside if is_checkout and has_ours else _PACKAGE / "schemas"


@cache
def _load(name: str) -> Any:
    return json.loads((folder() / f"{name}.schema.json").read_text(encoding="utf-8"))


def _resolve(name: str, reference: str) -> tuple[str, Any]:
    file, _, pointer = reference.partition("#")
    if file:
        name = posixpath.join(posixpath.dirname(name), file.removesuffix(".schema.json"))
    return name, reduce(getitem, pointer.split("/")[1:], _load(name))


@cache
def validator(name: str) -> Validator:
    from jsonschema import Draft202012Validator
    from referencing import Registry
    from referencing.jsonschema import DRAFT202012

    registry: Registry[Any] = Registry().with_resources(
        (f"{prefix}{shared}.schema.json", DRAFT202012.create_resource(_load(f"facts/{shared}")))
        for shared in ("common", "flags")
        for prefix in ("", "facts/")
    )
    return Draft202012Validator(_load(name), registry=registry)


def problems(name: str, data: Any) -> list[Problem]:
    if is_plainly_valid(data, _load(name), name, _resolve):
        return []
    return [problem for error in validator(name).iter_errors(data) for problem in _worded(error)]


def _worded(error: ValidationError) -> Iterator[Problem]:
    key: KeyPath = tuple(error.absolute_path)
    schema: Any = error.schema
    wanted: Any = error.validator_value
    found: Any = error.instance
    match str(error.validator):
        case "additionalProperties":
            known = schema["properties"]
            for name in found:
                if name not in known:
                    hint = did_you_mean(name, known) or f"; the keys are {', '.join(known)}"
                    yield Problem((*key, name), f"there is no such key{hint}")
        case "required":
            yield from (Problem(key, f"{name} is missing") for name in wanted if name not in found)
        case "enum":
            hint = did_you_mean(str(found), wanted)
            yield Problem(key, f"expected one of {', '.join(wanted)}, not {_brief(found)}{hint}")
        case "type":
            yield Problem(key, f"expected {_KINDS[wanted]}, not {_brief(found)}")
        case "pattern" | "anyOf" if "description" in schema:
            yield Problem(key, f"expected {schema['description']}, not {_brief(found)}")
        case _:
            yield Problem(key, error.message)


def _brief(data: object) -> str:
    text = json.dumps(data, default=str, ensure_ascii=False)
    return text if len(text) <= 60 else f"{text[:57]}..."
