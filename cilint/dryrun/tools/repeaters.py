"""find and xargs, which run a command on files or words that the dry run does not know."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import pairwise, product, takewhile

from cilint.dryrun.arguments import Syntax
from cilint.dryrun.budget import COMMAND_WORK, work_of
from cilint.dryrun.failure import Cover
from cilint.dryrun.filesystem import GLOB
from cilint.dryrun.host import Call, Host
from cilint.dryrun.programs import delegate, print_unknown
from cilint.dryrun.state import Status
from cilint.dryrun.tools import tool
from cilint.dryrun.tools.text import text_filter
from cilint.model.value import Value

_MOST_ROOTS = 8
_XARGS = Syntax(
    "--replace|-I= --max-args|-n= --max-procs|-P= --max-lines|-L= --delimiter|-d= --arg-file|-a= "
    "--max-chars|-s= -E="
)


@tool("xargs", prints=True)
def xargs(host: Host, call: Call) -> Status | None:
    given = _XARGS.parse(call.args, command_follows=True)
    if not given.operands or given.operands[0].text == "echo":
        return text_filter(host, call)
    piped = host.input()
    item = Value.unknown(f"$({piped.text[:120].strip() if piped else ''} | xargs)", host.span)
    if "replace" in given or "i" in given:
        named = given.last("replace")
        marker = named.text if named and not named.text.startswith("-") else "{}"
        command = _filled(host, given.operands, marker, item)
    else:
        command = [*given.operands, item]
    with host.using(stdin=None):
        status = delegate(host, call, command)
    print_unknown(host, call)  # it may run the command any number of times
    return status


@tool("find")
def find(host: Host, call: Call) -> None:
    """Each command runs once, on an unknown file below the folder and of the name asked for."""
    texts = [arg.text for arg in call.args]
    roots = [*takewhile(lambda arg: arg.text[:1] not in "-(!", call.args)] or [Value.of(".")]
    names = [name for test, name in pairwise(texts) if test == "-name"]
    anything = Value.unknown(f"$({call.text})", host.span)
    name = GLOB.sub(anything.text, names[0]) if len(names) == 1 and "!" not in texts else ""
    commands = [[Value.of("rm"), Value.of("{}")]] if "-delete" in texts else []
    words = iter(call.args)
    for word in words:
        if word.text in ("-exec", "-execdir"):
            commands.append([*takewhile(lambda arg: arg.text not in (";", "+"), words)])
    for command, root in product(commands, roots[:_MOST_ROOTS]):
        host.spend()
        host.charge(len(command) * COMMAND_WORK)
        run = partial(host.shell.run, _filled(host, command, "{}", root + "/" + anything + name))
        with host.using(stdin=None):
            host.watch.covered(Cover.IGNORED, host.span, run)


def _filled(host: Host, command: Sequence[Value], marker: str, item: Value) -> list[Value]:
    host.charge(sum(word.text.count(marker) for word in command) * work_of(item))
    return [item.join(word.split(marker)) if marker else word for word in command]
