"""What a command wants of a variable that it expands."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any

from cilint.dryrun.shell.script import Script
from cilint.model.events.settings import Use
from cilint.model.scene import Variables
from cilint.model.setting import Scope, Setting
from cilint.syntax.shell import tree

_ASSIGNED = re.compile(r"(\w+)\+?=")  # also inside a word, as in echo "A=$A" >> file
_TESTS = ("[", "test")
_PRINTS = ("echo", "printf")
_EMPTINESS = ("-z", "-n")


def use_of(script: Script, read: tree.Parameter, *, to_log: bool) -> Use:
    """`to_log` says that the shell's output is neither piped nor captured."""
    around = _around(script, read)
    command = next((one for one in around if isinstance(one, tree.Simple | tree.Test)), None)
    if _is_tested(command, _word_round(around, read)):
        return Use.OPTIONAL
    if to_log and _only_prints(command):
        return Use.SHOWN
    neighbours = script.text[read.start - 1 : read.start] + script.text[read.end : read.end + 1]
    return use_in(assigned_from(script, read), read.name, beside_colon=":" in neighbours)


def assigned_from(script: Script, read: tree.Parameter) -> str:
    """The variable or option whose value it is part of, if any."""
    word = _word_round(_around(script, read), read)
    assigned = _ASSIGNED.search(script.text, word.start, read.start)
    return assigned[1] if assigned else ""


def has_twin(name: str, variables: Variables) -> bool:
    """Whether it is set in capitals, or by the pipeline with or without a last S."""
    if name.islower():
        return name.upper() in variables
    other = variables.get(name[:-1] if name.endswith("S") else f"{name}S")
    return isinstance(other, Setting) and other.scope in (Scope.WORKFLOW, Scope.JOB, Scope.STEP)


def use_in(assigned: str, name: str, *, beside_colon: bool) -> Use:
    """The use of `name` in the value of the variable `assigned`."""
    if beside_colon and (assigned == name or "PATH" in assigned or "PATH" in name):
        return Use.OPTIONAL  # a whole entry of a list, which may as well be empty
    if assigned == name:
        return Use.EXTENDED
    return Use.SEARCH_PATH if assigned.endswith("PATH") else Use.VALUE


def _word_round(
    around: list[object], read: tree.Parameter
) -> tree.Assignment | tree.Word | tree.Parameter:
    return next((one for one in around if isinstance(one, tree.Assignment)), None) or next(
        (one for one in around if isinstance(one, tree.Word)), read
    )


@lru_cache(maxsize=256)  # it searches the whole script, and leg after leg asks again
def _around(script: Script, read: tree.Parameter) -> list[object]:
    return _nodes_round(script.program.body, read)


def _nodes_round(node: Any, read: tree.Parameter) -> list[object]:
    """Innermost first. Every node of the tree is a tuple, but for a here-document."""
    if node is read:
        return [node]
    children = (node.body,) if isinstance(node, tree.Heredoc) else node
    for child in children if isinstance(children, tuple) else ():
        if found := _nodes_round(child, read):
            return [*found, node]
    return []


def _plain_words(command: tree.Simple) -> list[str | None]:
    return [word.plain if isinstance(word, tree.Word) else None for word in command.words]


def _is_tested(command: tree.Simple | tree.Test | None, word: object) -> bool:
    """Whether it is the subject of a test, which has an answer for an empty value too."""
    if isinstance(command, tree.Test):
        is_subject = len(command.operands) == 2 or command.operator in _EMPTINESS
        return is_subject and word is command.operands[0]
    if command is None or word not in command.words[1:]:
        return False
    words = _plain_words(command)
    previous = words[command.words.index(word) - 1]
    return words[0] in _TESTS and previous in (*_TESTS, *_EMPTINESS, "!")


def _only_prints(command: tree.Simple | tree.Test | None) -> bool:
    if not isinstance(command, tree.Simple) or not command.words:
        return False
    words = _plain_words(command)
    is_kept = "-v" in words or any(one.operator != ">&" for one in command.redirects)
    return words[0] in _PRINTS and not is_kept
