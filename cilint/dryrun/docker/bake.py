"""docker buildx bake: each target as the `docker build` that it stands for."""

from __future__ import annotations

from collections.abc import Callable

from cilint.dryrun.arguments import Arguments
from cilint.dryrun.docker.bake_targets import Definition, Target
from cilint.dryrun.docker.bake_values import Variables
from cilint.dryrun.docker.compose import USUAL_FILES, Project
from cilint.dryrun.host import Host
from cilint.dryrun.state import Status
from cilint.model.value import EMPTY, Value, shown
from cilint.source.text import ParseError, PastLimit

MOST_TARGETS = 32  # that one command builds

_BAKE_FILES = (
    "docker-bake.json",
    "docker-bake.hcl",
    "docker-bake.override.json",
    "docker-bake.override.hcl",
)

Builder = Callable[[Host, Arguments], None]


def build_targets(host: Host, given: Arguments, build: Builder) -> None:
    host.state.status = 0
    if any(name in given for name in ("print", "list", "check", "help")):
        return
    if not _builds(given.last("call")):
        return
    if any("://" in one.text or one.text.startswith("git@") for one in given.operands):
        host.gap("a remote bake file is not followed")
        return
    pairs = [word.partition("=") for word in given.all("var")]
    variables = Variables(host, {name.text: value or EMPTY for name, value in pairs})
    definition = Definition(host, variables, given.all("set"))
    try:
        is_whole = _read_files(host, given, definition)
    except ParseError as error:
        reason = f"the bake file cannot be parsed: {error.message}"
        host.gap(reason, limit=isinstance(error, PastLimit))
        return
    definition.name_targets()
    known = is_whole and given.known and definition.overrides_known
    known = known and all(name.known for name, _ in pairs)
    asked = [name.text for word in given.operands for name in word.split(",")]
    names = definition.members(asked or ["default"])
    status: Status = 0
    for index, name in enumerate(names):  # which grows by the targets that serve as contexts
        if index == MOST_TARGETS:
            host.gap(f"the bake goes past the limit of {MOST_TARGETS} targets", limit=True)
            break
        target = definition.target(name)
        host.state.status = 0
        if target is None:
            host.gap(f"the bake target {shown(name)} is not there to read")
        elif _builds(target.texts.get("call")):
            for _, source in target.tables["contexts"].values():
                needed = source.text.removeprefix("target:")
                if needed != source.text and len(names) <= MOST_TARGETS and needed not in names:
                    names.append(needed)
            inline = target.texts.get("dockerfile-inline", EMPTY)
            with host.pipe(inline) as pipe, host.using(stdin=pipe):
                build(host, _arguments(host, target, known=known))
        status = status or host.state.status
    host.state.status = status


def _builds(call: Value | None) -> bool:
    return call is None or call.text == "build"


def _local(path: Value) -> Value:
    return path.partition("cwd://")[1] or path


def _read_files(host: Host, given: Arguments, definition: Definition) -> bool:
    """Whether all were there to read."""
    paths = [_local(one).text for one in given.all("file")]
    if not paths and (named := host.environment.get("BUILDX_BAKE_FILE")):
        paths = named.text.split(":")
    usual = (one for one in (*USUAL_FILES, *_BAKE_FILES) if host.files.entry(one))
    is_whole = True
    for path in paths or usual:
        if path.endswith((".yml", ".yaml")):
            project = Project(host, Arguments({"file": (Value.of(path),)}, (), True))
            is_whole = is_whole and project.is_read
            for name in project.names():
                definition.leave_unread(name)
        elif (text := host.input() if path == "-" else host.files.read(path)) and text[:1].known:
            definition.read(text)
        else:
            is_whole = False
    return is_whole


def _arguments(host: Host, target: Target, *, known: bool) -> Arguments:
    """Where a file or an override is unknown, the arguments that are written are only defaults."""
    texts, lists = target.texts, target.lists
    context = _local(texts.get("context", Value.of(".")))
    file = texts.get("dockerfile", Value.of("Dockerfile"))
    if "dockerfile-inline" in texts:
        file = Value.of("-")
    elif not file.text.startswith(("/", "cwd://")):
        file = context + "/" + file
    options = {
        "file": [_local(file)],
        "target": [texts["target"]] if "target" in texts else [],
        "tag": lists.get("tags", []),
        "platform": [Value.of(",").join(lists["platforms"])] if lists.get("platforms") else [],
        "cache-from": lists.get("cache-from", []),
        "cache-to": lists.get("cache-to", []) if known else [],
        "build-context": [name + "=" + one for name, one in target.tables["contexts"].values()],
        "build-arg": [
            name + "=" + (value if known else value.via(host.span, assumed=True))
            for name, value in target.tables["args"].values()
        ],
    }
    if not known:
        options[Value.unknown("(more options)").text] = [EMPTY]
    return Arguments({key: tuple(one) for key, one in options.items() if one}, (context,), known)
