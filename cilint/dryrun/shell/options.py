"""How a shell is started: its options, name and arguments."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from cilint.model.setting import Boundary
from cilint.model.value import Value

SHELLS = frozenset({"sh", "bash", "dash", "ash", "zsh", "ksh"})

_LETTERS = {"e": "errexit", "u": "nounset", "a": "allexport", "f": "noglob"}


class Invocation(NamedTuple):
    program: str = "bash"
    options: frozenset[str] = frozenset()
    name: Value | None = None  # $0
    arguments: tuple[Value, ...] | None = ()  # None if not even their number is known
    boundary: Boundary = Boundary.CHILD  # what its own settings are lost at
    is_file: bool = False

    @property
    def is_login(self) -> bool:
        return "l" in self.options


class Options(NamedTuple):
    changes: dict[str, bool]  # letters without a long name stand for themselves, as "c" does
    operands: tuple[Value, ...]
    ended: bool  # by `--`


def read_options(words: Sequence[Value]) -> Options:
    """The options of `set`, or of a shell's own command line."""
    changes: dict[str, bool] = {}
    rest = list(words)
    while rest and rest[0].text[:1] in ("-", "+"):
        text = rest.pop(0).text
        if text in ("--", "-"):
            return Options(changes, tuple(rest), True)
        if text in ("--rcfile", "--init-file"):
            rest = rest[1:]
        elif text == "--login":
            changes["l"] = True
        for letter in "" if text.startswith("--") else text[1:]:
            name = rest.pop(0).text if letter in "oO" and rest else _LETTERS.get(letter, letter)
            changes[name] = text[0] == "-"
    return Options(changes, tuple(rest), False)


def invocation_of(words: Sequence[Value]) -> Invocation:
    """From a command line such as `bash -eo pipefail`, or a shebang's."""
    names = [word.text.rpartition("/")[2] for word in words]
    index = next((at for at, name in enumerate(names) if name != "env" and name[:1] != "-"), None)
    if index is None:
        return Invocation()
    changes = read_options(words[index + 1 :]).changes
    return Invocation(names[index], frozenset(name for name, on in changes.items() if on))


def is_plain_shell(words: Sequence[Value]) -> bool:
    """Whether it is only a shell with options, and no wrapper or script stands before the text."""
    names = [word.text.rpartition("/")[2] for word in words]
    index = next((at for at, name in enumerate(names) if name in SHELLS), None)
    if index is None or any(name != "env" and name[:1] != "-" for name in names[:index]):
        return False
    return not read_options(words[index + 1 :]).operands


def shebang_of(script: Value) -> Invocation | None:
    if not script.text.startswith("#!"):
        return None
    return invocation_of(Value.of(script.text[2:200].partition("\n")[0]).words())
