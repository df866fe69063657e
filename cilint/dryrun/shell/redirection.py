"""Standard input and output. Standard error always goes to the log."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING

from cilint.dryrun.flow import Action
from cilint.dryrun.shell import expansion
from cilint.model.value import Value
from cilint.syntax.shell.tree import Redirect

if TYPE_CHECKING:
    from cilint.dryrun.shell.interpreter import Interpreter


def redirected(shell: Interpreter, redirects: Sequence[Redirect], action: Action) -> None:
    host = shell.host
    stdin, stdout = host.stdin, host.stdout
    written: list[tuple[str, str, bool]] = []
    with ExitStack() as pipes:
        for redirect in redirects:
            operator = redirect.operator
            if redirect.descriptor not in ("", "0" if operator[0] == "<" else "1"):
                continue
            if operator[0] == "<":
                content = _input(shell, redirect)
                stdin = None if content is None else pipes.enter_context(host.pipe(content))
                continue
            target = expansion.text(shell, redirect.target).text
            path = host.files.absolute(target)
            if path in host.channels:
                stdout = path
            elif path.startswith("/dev/") or (operator == ">&" and len(target) == 1):
                stdout = stdout if target in ("1", "/dev/stdout") else None
            else:
                stdout = pipes.enter_context(host.pipe())
                written.append((stdout, path, operator.endswith(">>")))
        with host.using(stdin=stdin, stdout=stdout):
            action()
        for pipe, path, append in written:
            host.attempt(lambda: _flush(shell, pipe, path, append))  # noqa: B023


def _flush(shell: Interpreter, pipe: str, path: str, append: bool) -> None:
    content = shell.host.shared(pipe)
    if not isinstance(content, Value):
        content = Value.unknown(f"$(cat {path})") + "\n"
    shell.host.files.write(path, content, append=append)


def _input(shell: Interpreter, redirect: Redirect) -> Value | None:
    if heredoc := redirect.heredoc:
        body = expansion.text(shell, heredoc.body)
        if heredoc.strips_tabs and re.search(r"^\t", body.text, re.MULTILINE):
            return Value.concat(body.findall(r"[^\t\n][^\n]*\n?|\n"))
        return body
    target = expansion.text(shell, redirect.target)
    if redirect.operator == "<<<":
        return target + "\n"
    shell.host.glance()
    return shell.host.files.read_data(target.text) if redirect.operator == "<" else None
