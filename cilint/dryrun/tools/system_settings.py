"""Programs that change how the machine is set up."""

from __future__ import annotations

from typing import NamedTuple

from cilint.dryrun.host import Call, Host
from cilint.dryrun.tools import tool
from cilint.dryrun.tools.files import link
from cilint.facts import devices
from cilint.facts.toolkit_parts import usual_home
from cilint.model.files import OPAQUE, Content
from cilint.model.value import Value

_RECORDS = "/\0alternatives"  # where no script can write
_FOLLOWERS = ("--slave", "--follower")
_BY_HAND = float("inf")  # no priority outranks a choice made with --set


class _Group(NamedTuple):
    """The alternative that is in force."""

    priority: float
    links: list[str]


@tool("update-alternatives|alternatives", prints=True)
def alternatives(host: Host, call: Call) -> int:
    texts = [arg.text for arg in call.args]
    for index, text in enumerate(texts):
        words = texts[index + 1 :]
        if text == "--install" and len(words) > 2:
            _install(host, words)
        elif text in ("--set", "--config", "--auto", "--remove", "--remove-all") and words:
            _choose(host, words[0], words[1] if text == "--set" and words[1:] else None)
    return 0


def _in_force(host: Host, name: str) -> _Group | None:
    record = host.state.files.get(f"{_RECORDS}/{name}")
    if not isinstance(record, Content):
        return None
    priority, *links = record.value.text.split("\0")
    return _Group(float(priority), links)


def _record(host: Host, name: str, group: _Group | None) -> None:
    """Among the files, as it belongs to one machine or image."""
    text = group and "\0".join([str(group.priority), *group.links])
    host.files.put(f"{_RECORDS}/{name}", Content(Value.of(text)) if text else OPAQUE)


def _install(host: Host, words: list[str]) -> None:
    """LINK NAME PATH PRIORITY, and then --slave LINK NAME PATH for each that follows it."""
    starts = [0, *(at for at, word in enumerate(words[:-3], 1) if word in _FOLLOWERS)]
    targets = {words[at]: words[at + 2] for at in starts}
    name, is_told = words[1], bool(words[3:]) and words[3].isdecimal()
    priority = float(words[3]) if is_told else 0
    before = _in_force(host, name)
    if before and not is_told:
        _choose(host, name, None)
    elif not before or priority >= before.priority:
        _record(host, name, _Group(priority, list(targets)))
        for path, target in targets.items():
            link(host, path, target)


def _choose(host: Host, name: str, target: str | None) -> None:
    """The links of the group that are not told where to lead are unknown."""
    before = _in_force(host, name)
    links = before.links if before else [usual_home(name) or f"/usr/bin/{name}"]
    for path in links:
        host.files.put(path, OPAQUE)
    if target:
        link(host, links[0], target)
    _record(host, name, _Group(_BY_HAND, links) if target else None)


@tool("mount")
def mount(host: Host, call: Call) -> None:
    point = call.args[-1].text if call.args else ""
    if point.startswith("/") and not host.files.is_in_tree(point):
        host.files.put(point, OPAQUE)


@tool("nvidia-ctk")
def nvidia_ctk(host: Host, call: Call) -> None:
    if any(arg.text.endswith("set-as-default") for arg in call.args):
        host.files.put(devices.docker_daemon().settings, OPAQUE)
