"""What the name of a script says of its purpose."""

from __future__ import annotations

import re
from collections.abc import Sequence

_TESTS = re.compile(r"(?<![a-z])tests?(?![a-z])")
_HELPER = re.compile(
    r"(?i)(?<![a-z])(download|fetch|upload|prepare|gen|generate|create|make|convert|clean(up)?|"
    r"install|setup|collect|list|get|print|parse|merge|split|select|report|summary|summari[sz]e|"
    r"utils?|helpers?)(?![a-z])"
)
_HELPER_FOLDER = re.compile(r"(tests?[-_])?(utils?|utilities|helpers?|tools|fixtures|data)")
_DRIVERS = (".py", ".rs", ".go", ".js", ".ts", ".jl", ".toml", ".nix", ".gradle", "Presets.json")


def may_drive_a_build(path: str) -> bool:
    """Whether it is a program, or a frontend's settings, that could call CMake."""
    return path.endswith(_DRIVERS)


def names_helper(name: str) -> bool:
    """Whether it prepares tests or reports on them. `test_download` is a test all the same."""
    return not name.startswith("test") and bool(_HELPER.search(name))


def names_test(parts: Sequence[str]) -> bool:
    """Of a path or a dotted module, split into its folders and its own name."""
    *folders, name = parts
    if names_helper(name):
        return False
    if _TESTS.search(name):
        return True
    return any(map(_TESTS.search, folders)) and not any(map(_HELPER_FOLDER.fullmatch, folders[-2:]))


def is_kernel_source(path: str) -> bool:
    """Whether nvcc or hipcc takes the file for device code."""
    return path.endswith((".cu", ".hip"))
