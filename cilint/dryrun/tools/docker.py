"""docker and podman."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from cilint.dryrun.arguments import Arguments, Syntax, is_opaque
from cilint.dryrun.docker import containers
from cilint.dryrun.docker.build import Request, build_image
from cilint.dryrun.docker.containers import Snapshot, image_key
from cilint.dryrun.failure import Cover
from cilint.dryrun.host import Call, Host
from cilint.dryrun.programs import delegate, print_unknown
from cilint.dryrun.shell.options import SHELLS
from cilint.dryrun.state import Status
from cilint.dryrun.tools import tool
from cilint.facts import images
from cilint.model.events.containers import ImagePulled, Pull
from cilint.model.guard import Condition
from cilint.model.setting import Scope, Setting
from cilint.model.value import HOLE, Value

_GLOBAL = Syntax("--config= --context|-c= --host|-H= --log-level|-l=")
_BUILD = Syntax(
    "--file|-f= --tag|-t= --build-arg= --target= --platform= --cache-from= --cache-to= --label= "
    "--output|-o= --network= --progress= --secret= --ssh= --builder= --build-context= --shm-size= "
    "--add-host= --iidfile= --metadata-file= --ulimit= --memory|-m= --provenance= --sbom= --allow= "
    "--annotation= --attest= --cpuset-cpus= --format= --jobs= --memory-swap= --no-cache-filter= "
    "--from="
)
_BAKE = Syntax(
    "--file|-f= --set= --var= --allow= --builder= --call= --list= --metadata-file= --policy= "
    "--progress= --provenance= --sbom= --help|-h"
)


@tool("docker|podman|nvidia-docker|nerdctl", prints=True)
def docker(host: Host, call: Call) -> Status | None:
    words = list(_GLOBAL.parse(call.args, command_follows=True).operands)
    if words and words[0].text in ("buildx", "image", "container", "builder"):
        words.pop(0)
    verb, args = (words[0].text, words[1:]) if words else ("", [])
    host.state.status = 0
    if verb == "build":
        build(host, _BUILD.parse(args))
    elif verb in ("run", "create"):
        if call.name == "nvidia-docker":
            args.insert(0, call.words[0].becomes("--runtime=nvidia"))
        run(host, containers.parse_run(args), words[0])
        return host.state.status
    elif verb == "exec":
        execute(host, containers.parse_run(args))
        return host.state.status
    elif verb == "tag" and len(args) == 2:
        containers.mark_local(host, args[1].text)
        if image := host.shared(image_key(args[0].text)):
            host.share(image_key(args[1].text), image)
    elif verb == "load":
        containers.mark_local(host)
    elif verb == "commit" and len(args) > 1 and (found := _named(host, args[-2].text)):
        host.share(image_key(args[-1].text), found[1]._replace(mounts=()))
    elif verb == "cp" and len(args) == 2:
        _copy(host, args[0].text, args[1].text)
    elif verb == "pull" and args:
        host.emit(ImagePulled(site=host.site(), reference=args[-1]))
    elif verb == "compose":
        return delegate(host, call, (Value.of("docker-compose"), *args))
    elif verb == "bake":
        bake(host, _BAKE.parse(args))
    print_unknown(host, call)
    if verb in ("pull", "inspect") and args and _may_fall_back(host, args[-1]):
        return host.status_of(Condition(call.text))
    return host.state.status if verb in ("build", "bake") else None


def _may_fall_back(host: Host, reference: Value) -> bool:
    """What follows `||` may make an image that the registry lacks."""
    is_guarded = containers.need_of_pull(host, reference) is Pull.OPTIONAL
    return is_guarded and images.tag_fault(reference.text) is not None


def build(host: Host, given: Arguments) -> None:
    _follow_build(host, given)
    for tag in given.all("tag"):
        containers.mark_local(host, tag.text)


def bake(host: Host, given: Arguments) -> None:
    from cilint.dryrun.docker.bake import build_targets  # few jobs need it

    build_targets(host, given, build)


def _follow_build(host: Host, given: Arguments) -> None:
    # Beside an operand that is known, an unknown one is more options.
    told = [word for word in given.operands if not is_opaque(word)] or given.operands
    context = told[-1].text if told else "."
    file = given.last("file")
    path = file.text if file else context if context == "-" else f"{context}/Dockerfile"
    text = host.input() if path == "-" else host.files.read(path)
    if text is None:
        host.gap(f"the Dockerfile {file or Value.of(path)} is not there to read")
        return
    if not all(word.partition("=")[0].known for word in given.all("build-context")):
        host.gap("a named context may replace a stage of the Dockerfile")
        return
    arguments = []
    known = len(given.operands) < 2 and not any(map(HOLE.search, given.options))
    for word in given.all("build-arg"):
        name, value = word.partition("=")
        known = known and name.known
        if value := value or host.environment.value(name.text):
            arguments.append(Setting(name.text, value, name.span, Scope.BUILD_ARG))
    folder = host.files.absolute(context)
    request = Request(text, folder, arguments, known, given.last("target"), given.options)
    image = build_image(host, request)
    for tag in given.all("tag") if image else ():
        host.share(image_key(tag.text), image)


def run_action(host: Host, given: Mapping[str, Value]) -> None:
    """An action that runs a script in an image."""
    if "image" in given and "command" in given:
        options = given["options"].words() if "options" in given else []
        entrypoint = (Value.of("--entrypoint"), given["shell"])
        words = (*options, *entrypoint, given["image"], Value.of("-c"), given["command"])
        run(host, containers.parse_run(words), Value.of("run"))


def run(host: Host, given: Arguments, verb: Value, service: Value | None = None) -> None:
    if not given.operands:
        return
    reference, *command = given.operands
    container = containers.start(host, reference, given, "run", verb, service)
    entrypoint = container.entrypoint
    if chosen := given.last("entrypoint"):
        entrypoint = (chosen,) if chosen.text else ()
    elif not command:
        command = list(container.command)
    identity = Value.unknown(f"the container of {host.span!r}", host.span)
    if verb.text == "create" or "detach" in given:
        container = _in_background(host, container, (*entrypoint, *command))
        host.print(identity + "\n")
    else:
        container = _inside(host, container, (*entrypoint, *command))
    for name in (identity, *given.all("name")):
        host.share(f"container {name.text}", (identity.text,))
    host.share(f"state of {identity.text}", container)
    host.share("latest container", (identity.text,))


def _inside(host: Host, container: Snapshot, command: Sequence[Value]) -> Snapshot:
    """Files and packages last; the command's own variables do not."""
    after = containers.visit(host, container, lambda: host.shell.run(command))
    return container._replace(files=after.files, software=after.software)


def _in_background(host: Host, container: Snapshot, command: Sequence[Value]) -> Snapshot:
    if not command or command[-1].text.rpartition("/")[2] in SHELLS:
        return container  # it only waits for `exec`
    after = [container]
    with host.using(stdin=None, stdout=None):
        host.watch.covered(
            Cover.BACKGROUND, host.span, lambda: after.append(_inside(host, container, command))
        )
    host.state.status = 0
    return after[-1]


def _named(host: Host, name: str) -> tuple[str, Snapshot] | None:
    """A name that the files do not tell is taken to be that of the latest container."""
    found = host.shared(f"container {name}") or (
        not name.isascii() and host.shared("latest container")
    )
    key = f"state of {found[0]}" if isinstance(found, tuple) else ""
    container = host.shared(key)
    return (key, container) if isinstance(container, Snapshot) else None


def execute(host: Host, given: Arguments) -> None:
    if not given.operands:
        return
    name, *command = given.operands
    if found := _named(host, name.text):
        key, container = found
    else:
        key = ""
        container = containers.pull(host, Value.unknown(f"the image of {name}", name.span), "run")
        container = containers.with_container(container, options_known=False)
        given = replace(given, known=False)
    after = _inside(host, containers.configure(host, container, given), command)
    if key:
        host.share(key, container._replace(files=after.files, software=after.software))


def _copy(host: Host, source: str, target: str) -> None:
    name, colon, path = target.partition(":")
    if colon and (found := _named(host, name)):
        key, container = found
        subtree = host.files.subtree(source)

        def place() -> None:
            into = path.endswith("/") or host.files.kind(path) == "folder"
            name = source.rstrip("/").rpartition("/")[2] if into else "."
            host.files.place(f"{path}/{name}", subtree)

        host.share(key, containers.visit(host, container, place))
