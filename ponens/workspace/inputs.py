"""The digest, as the disk has it now, of anything that evidence can depend on.

Recording and checking share this one reader, so that they cannot disagree.
"""

import configparser
import glob
import os
import posixpath
import tomllib
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from hashlib import sha256  # bound now, since the plugin computes digests while tests may patch `hashlib`
from importlib.util import decode_source
from pathlib import Path
from typing import BinaryIO

import msgspec

import ponens.source
from ponens.dependencies.inputs import BYTES, CONFIGURATION, GLOB, LISTING, SOURCES
from ponens.files import digest, digest_of
from ponens.source.builder import outline
from ponens.source.contracts import CONTRACTS, contracts_digest
from ponens.source.outline import EXISTS, IMPORT, Outline, Shared
from ponens.workspace.project import Project

_BLOCK = 2**20


def content_digest(file: BinaryIO) -> str:
    """Of a file's content, whatever its line ends if it is text."""
    hasher, block = sha256(), file.read(_BLOCK)
    is_text = b"\0" not in block
    while block:
        if is_text:
            block = (block + file.readline(_BLOCK)).replace(b"\r\n", b"\n")
        hasher.update(block)
        block = file.read(_BLOCK)
    return hasher.hexdigest()[:16]


def file_digest(path: str | Path) -> str:
    """Empty if there is no such file."""
    with suppress(OSError, ValueError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return content_digest(file)
    return ""


def _configuration(path: Path) -> str:
    """Of pytest's own section, so that a version bump or another tool's settings do not count."""
    settings: object
    if path.suffix == ".toml":
        table = tomllib.loads(path.read_text("utf-8-sig"))
        settings = table.get("tool", {}).get("pytest") or table.get("pytest")
    else:
        parser = configparser.ConfigParser(interpolation=None, strict=False)
        parser.read_string(path.read_text("utf-8-sig"))
        sections = (parser[name] for name in ("pytest", "tool:pytest") if name in parser)
        settings = {key: value.split() for section in sections for key, value in section.items()}
    if not settings:
        return ""
    return digest(msgspec.json.encode(settings, order="sorted"))


def _compiles(source: bytes) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(source, "<source>", "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True


class Inputs:
    """Each answer is computed once. With a `cache` folder, outlines are kept from run to run."""

    def __init__(self, project: Project, cache: Path | None = None) -> None:
        self.project = project
        self.consulted: set[str] = set()
        """Every path and glob that was asked about."""
        self._cache = cache
        self._raw: dict[str, str] = {}
        self._outlines: dict[tuple[str, bool], Outline | None] = {}
        self._shared = Shared()

    def _location(self, path: str) -> Path | None:
        self.consulted.add(path)
        if not self.project.contains(posixpath.normpath(path)):
            return None
        return self.project.root / path

    def raw(self, path: str) -> str:
        if path not in self._raw:
            if location := self._location(path):
                self._raw[path] = file_digest(location)
            else:
                self._raw[path] = ""
        return self._raw[path]

    def read(self, path: str) -> bytes | None:
        location = self._location(path)
        with suppress(OSError, ValueError):
            if location and location.is_file():
                return location.read_bytes()
        return None

    def text(self, path: str) -> str:
        """Python source, decoded as Python would."""
        try:
            return decode_source(self.read(path) or b"")
        except (SyntaxError, UnicodeError):
            return f"unreadable {self.raw(path)}"

    def compiles(self, path: str) -> bool:
        return _compiles(self.read(path) or b"")

    def outline(self, path: str, test_side: bool) -> Outline | None:
        if (path, test_side) not in self._outlines:
            found = self._outlines[path, test_side] = self._outline(path, test_side)
            if found:
                found.freeze(self._shared)
        return self._outlines[path, test_side]

    def load_outlines(self, paths: Iterable[str], is_test_side: Callable[[str], bool]) -> None:
        """For many files at once. The table by which they came to share their names is then freed."""
        for path in paths:
            self.outline(path, is_test_side(path))
        self._shared = Shared()

    @cached_property
    def _analyser(self) -> str:
        return digest_of([file_digest(path) for path in sorted(Path(ponens.source.__file__).parent.glob("*.py"))])

    def _outline(self, path: str, test_side: bool) -> Outline | None:
        if (source := self.read(path)) is None:
            return None
        if self._cache is None:
            return outline(source, test_side)
        entry, version = self._cache / digest(path), f"{self._analyser} {test_side} {digest(source)}"
        # The cache is a convenience: when it cannot be read or written, the file is analysed again.
        with suppress(OSError, msgspec.DecodeError):
            stored, found = msgspec.msgpack.decode(entry.read_bytes(), type=tuple[str, Outline | None])
            # Source that one Python could not parse, a later one that shares the folder may.
            if stored == version and found:
                return found
        found = outline(source, test_side)
        with suppress(OSError, UnicodeError):
            entry.write_bytes(msgspec.msgpack.encode((version, found)))
        return found

    @property
    def files(self) -> frozenset[str]:
        return self.project.files

    @cached_property
    def sources(self) -> list[str]:
        return sorted(path for path in self.project.files if path.endswith(".py"))

    @cached_property
    def _folders(self) -> dict[str, set[str]]:
        folders: dict[str, set[str]] = defaultdict(set)
        for path in self.project.files:
            while "/" in path:
                path, _, name = path.rpartition("/")
                folders[path].add(name)
        return folders

    def is_folder(self, path: str) -> bool:
        """Whether it holds project files."""
        return path in self._folders

    def matches(self, pattern: str) -> list[str]:
        """The files that a glob names. One that names a folder takes in all below it."""
        if not self._location(pattern):
            return []
        if (self.project.root / pattern).exists():
            pattern = glob.escape(pattern)
        names = (
            Path(name).as_posix()
            for full in (pattern, pattern + "/**")
            for name in glob.iglob(full, root_dir=self.project.root, recursive=True, include_hidden=True)
        )
        return sorted({name for name in names if not self.project.in_environment(name) and self.raw(name)})

    def digest(self, path: str, key: str, test_side: bool) -> str:
        if key == GLOB:
            return digest_of([(name, self.raw(name)) for name in self.matches(path)])
        if key == LISTING:
            return digest_of(sorted(self._folders.get(path, ())))
        if key == SOURCES:
            return digest_of(self.sources)
        if key == BYTES:
            return self.raw(path)
        if not self.raw(path):
            return ""
        if key == EXISTS + IMPORT:
            return "1"
        if key.startswith(CONTRACTS):
            return contracts_digest(self.read(path) or b"", key)
        if key == CONFIGURATION:
            try:
                return _configuration(self.project.root / path)
            except (ValueError, AttributeError, configparser.Error):
                return self.raw(path)
        if found := self.outline(path, test_side):
            return found.digest_for(key)
        return self.raw(path)
