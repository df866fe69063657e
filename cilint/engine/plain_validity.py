"""Spares a run with valid data the import of jsonschema, which takes a tenth of a second."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

Resolver = Callable[[str, str], tuple[str, Any]]
"""From a schema file's name and a reference in it, to the name and schema that it leads to."""

_TYPES = {
    "array": (list,),
    "boolean": (bool,),
    "integer": (int,),
    "number": (int, float),
    "object": (dict,),
    "string": (str,),
}
_REMARKS = ("$defs", "$id", "$schema", "description", "format", "title")


def is_plainly_valid(data: Any, schema: Any, name: str, resolve: Resolver) -> bool:
    """False also for a keyword that is not known here, or does not apply: jsonschema decides."""
    if isinstance(schema, bool):
        return schema

    def fits(part: Any, inner: Any) -> bool:
        return is_plainly_valid(part, inner, name, resolve)

    def holds(keyword: str, wanted: Any) -> bool:
        match keyword, data:
            case "$ref", _:
                home, inner = resolve(name, wanted)
                return is_plainly_valid(data, inner, home, resolve)
            case "type", _:
                return type(data) in _TYPES.get(str(wanted), ())
            case "enum" | "const", _:
                choices = wanted if keyword == "enum" else [wanted]
                return any(data == one and type(data) is type(one) for one in choices)
            case "anyOf" | "allOf", _:
                return (any if keyword == "anyOf" else all)(fits(data, one) for one in wanted)
            case "properties", dict():
                return all(fits(data[key], wanted[key]) for key in data.keys() & wanted.keys())
            case "additionalProperties", dict():
                others = data.keys() - schema.get("properties", ())
                return all(fits(data[key], wanted) for key in others)
            case "required", dict():
                return all(key in data for key in wanted)
            case "items", list():
                return all(fits(item, wanted) for item in data)
            case ("minItems", list()) | ("minLength", str()) | ("minProperties", dict()):
                return bool(len(data) >= wanted)
            case "pattern", str():
                return bool(re.search(wanted, data))
            case "minimum" | "maximum", int() | float():
                return bool(data >= wanted if keyword == "minimum" else data <= wanted)
        return keyword in _REMARKS

    return all(holds(*pair) for pair in schema.items())
