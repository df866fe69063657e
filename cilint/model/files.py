"""What the dry run knows to lie at an absolute path of a machine."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from cilint.model.guard import Cell
from cilint.model.value import Value
from cilint.model.version import Version

if TYPE_CHECKING:
    from cilint.model.events.builds import Build

SYSTEM_PATH = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin")


class Tree(NamedTuple):
    """A file or folder of the linted repository. Folders copied onto each other are layers."""

    layers: tuple[str, ...]


class Checkout(NamedTuple):
    """Another repository, or the folder `inside` it, whose files are not there to read."""

    url: Value
    ref: Value | None
    inside: str = ""


class Content(NamedTuple):
    value: Value


class Installer(NamedTuple):
    """A download whose name at its origin tells what running it does."""

    name: Value


class Link(NamedTuple):
    target: str


class Program(NamedTuple):
    path: str
    installed: Version | None = None
    origin: Value | None = None
    certain: bool = True  # False if a gap may have put another of that name before it on PATH

    @property
    def version(self) -> Version | None:
        return self.installed if self.certain else None


class BuildTree(NamedTuple):
    """A folder that CMake has configured."""

    configured: Build


class Mark(NamedTuple):
    kind: str


FOLDER = Mark("a folder")
OPAQUE = Mark("something unknown")
REMOVED = Mark("nothing")
PYTHON_ENVIRONMENT = Mark("a Python environment")

Entry = Tree | Checkout | Content | Installer | Link | Program | BuildTree | Mark
Files = Mapping[str, Cell[Entry]]


def follow_links(files: Files, path: str) -> str:
    for _ in range(8):
        head = path
        while head and not isinstance(files.get(head), Link):
            head = head.rpartition("/")[0]
        link = files.get(head)
        if not isinstance(link, Link):
            break
        path = link.target + path[len(head) :]
    return path
