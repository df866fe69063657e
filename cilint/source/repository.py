"""The repository on disk. Every read goes through here, so none can leave it."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Callable, Hashable, Mapping
from hashlib import blake2b
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from cilint.source.shortfalls import Shortfalls
from cilint.source.text import SourceFile, Span, UnreadableFile, decode

T = TypeVar("T")

LARGEST_FILE = 2**20  # characters, of one that is parsed
LARGEST_SKIMMED = 8 * 2**20  # bytes, of one that is only searched


class _Oversized(UnreadableFile):
    def __init__(self) -> None:
        super().__init__(f"it is past the size limit of {LARGEST_FILE // 2**20} MiB")


class Observations(NamedTuple):
    """A digest for each path. Where they all hold, the same call gives the same result."""

    folders: Mapping[str, str]
    files: Mapping[str, str]


def digest_of(text: str) -> str:
    return blake2b(text.encode("utf-8", "surrogatepass"), digest_size=16).hexdigest()


def find_root(start: Path) -> Path:
    """The nearest folder with `.git`, else the nearest with `.github`, else the working one."""
    start = Path(os.path.abspath(start))
    for marker in (".git", ".github"):
        for folder in (start, *start.parents):
            if os.path.lexists(folder / marker):
                return folder
    here = Path.cwd()
    if start.is_relative_to(here):
        return here
    return start if start.is_dir() else start.parent


class Repository:
    """Paths are relative to the root, with `/`; the root itself is the empty string."""

    def __init__(self, root: Path, replaced: Mapping[str, str] | None = None) -> None:
        """`replaced` gives texts to read in place of some files, to try an edit out."""
        self.root = root
        self.shortfalls = Shortfalls()
        self.opened: set[str] = set()  # what was read, and not only skimmed
        self._real_root = os.path.realpath(root)
        self._files: dict[str, SourceFile | UnreadableFile | None] = {
            path: SourceFile(path, text) for path, text in (replaced or {}).items()
        }
        self._listings: dict[str, dict[str, bool]] = {}
        self._links: dict[str, str] = {}  # and where each leads in the end
        self._derived: dict[Hashable, Any] = {}

    def listing(self, folder: str) -> dict[str, bool]:
        """A folder's names in order, each with whether it is a folder itself."""
        if folder not in self._listings:
            self._listings[folder] = self._scan(folder) if self.is_folder(folder) else {}
        return self._listings[folder]

    def is_folder(self, path: str) -> bool:
        return not path or self._kind(path) is True

    def is_file(self, path: str) -> bool:
        return bool(path) and self._kind(path) is False

    def is_link(self, path: str) -> bool:
        return self._kind(path) is not None and path in self._links

    def real_path(self, path: str) -> str:
        """The one name of a file that links may give several."""
        real = ""
        for name in path.split("/"):
            real = posixpath.join(real, name)
            real = self._links[real] if self.is_link(real) else real
        return real

    def read(self, path: str) -> SourceFile | None:
        """The file, or None if it is missing or cannot be read as text."""
        try:
            return self.read_strictly(path)
        except _Oversized as error:
            place = Span(SourceFile(path, ""), 0, 0)
            self.shortfalls.past_limit(f"the file is not read, as {error}", place)
        except UnreadableFile:
            pass
        return None

    def read_strictly(self, path: str) -> SourceFile | None:
        self.opened.add(path)
        file = self._file(path)
        if file and len(file.text) > LARGEST_FILE:
            raise _Oversized
        return file

    def skim(self, path: str) -> SourceFile | None:
        """For a search, which is cheap and meets data files: their size is no news."""
        try:
            return self._file(path)
        except UnreadableFile:
            return None

    def _file(self, path: str) -> SourceFile | None:
        if path not in self._files:
            try:
                self._files[path] = self._load(path) if self.is_file(path) else None
            except UnreadableFile as error:
                self._files[path] = error
        found = self._files[path]
        if isinstance(found, UnreadableFile):
            raise found
        return found

    def derive(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Work something out from the files once, and keep it as long as the repository."""
        if key not in self._derived:
            self._derived[key] = compute()
        found: T = self._derived[key]
        return found

    def observations(self) -> Observations:
        """All that has been learnt from the disk."""
        folders = {folder: self._folder_digest(folder) for folder in list(self._listings)}
        return Observations(folders, {path: self._file_digest(path) for path in self._files})

    def still_shows(self, seen: Observations) -> bool:
        files = (self._file_digest(path) == digest for path, digest in seen.files.items())
        folders = (self._folder_digest(path) == digest for path, digest in seen.folders.items())
        return all(folders) and all(files)

    def _folder_digest(self, folder: str) -> str:
        prefix, links = folder and f"{folder}/", self._links
        names = self.listing(folder).items()
        return digest_of(repr([(name, kind, links.get(prefix + name)) for name, kind in names]))

    def _file_digest(self, path: str) -> str:
        try:
            file = self._file(path)
        except UnreadableFile as error:
            return str(error)
        return digest_of(file.text) if file else "it is missing"

    def _kind(self, path: str) -> bool | None:
        folder, name = posixpath.split(path)
        return None if folder == path else self.listing(folder).get(name)

    def _scan(self, folder: str) -> dict[str, bool]:
        names = {}
        try:
            with os.scandir(os.path.join(self.root, folder)) as entries:
                for entry in entries:
                    if entry.is_symlink():
                        if (target := self._target(entry.path)) is None:
                            continue
                        self._links[posixpath.join(folder, entry.name)] = target
                    if entry.is_dir() or entry.is_file():
                        names[entry.name] = entry.is_dir()
        except OSError:
            pass
        return dict(sorted(names.items()))

    def _target(self, link: str) -> str | None:
        """None for a link that leads nowhere, or out of the repository."""
        target = Path(os.path.realpath(link))
        if not os.path.exists(link) or not target.is_relative_to(self._real_root):
            return None
        return "/".join(target.relative_to(self._real_root).parts)

    def _load(self, path: str) -> SourceFile:
        try:
            with open(self.root / path, "rb") as file:
                content = file.read(LARGEST_SKIMMED + 1)
        except OSError as error:
            raise UnreadableFile(f"it cannot be opened ({error.strerror})") from None
        if len(content) > LARGEST_SKIMMED:
            raise _Oversized
        return SourceFile(path, decode(content).text)
