"""What the processes that run tests tell the one that writes the trace.

xdist workers and forked tests append entries to a file as things happen, so one that crashes loses nothing that it
had already seen. The process that writes the trace keeps its own entries in memory.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from ponens.trace.store import Unit
from pytest_ponens.observe import real

Place = tuple[str, int]
"""A project file, and the first line of a function in it."""
Lines = tuple[int, ...]
"""The first lines of functions of one file. Many tests have the same, and the garbage collector skips a tuple."""


FIXTURE = "@"
"""With a line number, this stands for the value of the shared fixture that is defined there."""
Command = tuple[str, ...]
"""A child's command line, or one of the words in `child.py` for a child that has none of its own."""


class JournalEntry(msgspec.Struct, tag=True, omit_defaults=True):
    """One thing that a process has to report. Its tag says which kind it is."""


class Activity(msgspec.Struct, omit_defaults=True):
    """What happened during some stretch of the run."""

    ran: dict[str, Lines] = {}
    inputs: set[Unit] = set()
    recalled: set[Unit] = set()
    """Inputs that a library read earlier, and may have served from its cache."""
    named: dict[str, set[str]] = {}
    """What generated code may have looked up in each module."""
    imported: set[str] = set()
    blind: str | None = None
    """Why some of it could not be observed."""
    started: dict[str, Command] = {}
    """The children that it started or gave work to."""
    followed: dict[str, Command] = {}
    """The children that reported during it."""
    besides: dict[str, Lines] = {}
    """What those children ran on import or for earlier tests. It counts as a dependency, and reaches no symbol."""

    def add_ran(self, path: str, lines: Lines) -> None:
        if path in self.ran:
            lines = tuple(dict.fromkeys(self.ran[path] + lines))
        self.ran[path] = lines

    def add_besides(self, path: str, lines: Lines) -> None:
        self.besides[path] = tuple(dict.fromkeys(self.besides.get(path, ()) + lines))

    def absorb(self, other: "Activity") -> None:
        for path, lines in other.ran.items():
            self.add_ran(path, lines)
        for path, lines in other.besides.items():
            self.add_besides(path, lines)
        self.started |= other.started
        self.followed |= other.followed
        for path, names in other.named.items():
            self.named.setdefault(path, set()).update(names)
        self.inputs |= other.inputs
        self.recalled |= other.recalled
        self.imported |= other.imported
        self.blind = self.blind or other.blind


class Imported(JournalEntry):
    """`activity` is None for a module that was imported out of sight."""

    path: str
    name: str
    by_name: bool = False
    activity: Activity | None = None
    outdated: bool = False
    """It ran from bytecode that was compiled from other source."""


class Sighted(JournalEntry):
    """A project file's digest when the run first met it. `copy` is where it was loaded from, if not from there."""

    path: str
    raw: str
    copy: str | None = None


class Opened(JournalEntry):
    """An input was read while these functions were running."""

    input: Unit
    by: list[Place]


class FileWritten(JournalEntry):
    """The run wrote to a project file, having read it first or not."""

    path: str
    was_read: bool


class Listed(msgspec.Struct, omit_defaults=True):
    """A collected item. `nodeid` is what its reports carry, and `id` what the trace calls it."""

    id: str
    nodeid: str
    test: str
    path: str
    requirements: list[str]
    selected: bool
    line: int | None = None
    named: Unit | None = None
    """Where the test's name is defined."""
    code: Place | None = None
    classes: list[Unit] = []
    parameters: list[str] = []
    values: str | None = None
    examples: str | None = None


class Uncollected(msgspec.Struct):
    """A file or class that failed or was skipped during collection, so that its tests are unknown."""

    id: str
    failed: bool
    message: str


class Collected(JournalEntry):
    """The end of collection: the bound items, and where pytest looked for them."""

    items: list[Listed]
    collectors: list[str]
    uncollected: list[Uncollected]
    test_modules: list[str]
    plugins: list[str]
    error: str | None = None
    hooks: list[Unit] = []
    unbound: list[str] = []
    """The tests that are bound to no requirement."""


class Replaced(msgspec.Struct, frozen=True):
    """A module-level or class-level name that no longer held what its module gave it."""

    unit: Unit
    value: str
    in_place: bool
    from_tests: bool


class Fill(msgspec.Struct, frozen=True):
    """State behind a module-level name or a shared fixture gained something. `names` lead to where it did."""

    root: Unit
    names: tuple[str, ...]
    inner: tuple[str, ...] = ()
    """The attributes of the objects that it gained, which other code may have filled in turn."""
    aliases: tuple[tuple[str, ...], ...] = ()
    """Like `names`, from other roots that lead to the same place."""


class FilledOutsideTests(JournalEntry):
    """Fills outside any watched test: during collection, or else during tests that are not bound."""

    fills: list[Fill]
    at_import: bool


class Shares(JournalEntry):
    """The first of each pair leads to state that is watched for the second."""

    pairs: list[tuple[Unit, Unit]]


class UnwatchedState(JournalEntry):
    """State that outlived the tests, and may have been filled unseen."""

    owners: list[Unit]
    """The classes, functions and variables that have some to which no watched name leads."""
    large: set[Fill] = set()
    """The collections in which only an addition at the end was looked for after each test."""
    overwritten: set[Fill] = set()
    """Those of them that came to differ with no such addition."""


class Missing(JournalEntry):
    """A library looked for a module and may remember that it is not there. It would be one of these files."""

    paths: list[str]


class Watched(JournalEntry):
    """One attempt at one bound item."""

    nodeid: str
    activity: Activity
    teardown: Activity
    fixtures: dict[str, list[Place]] = {}
    replaced: list[Replaced] = []
    restored: tuple[Unit, ...] = ()
    """Those of them that did not outlast the teardown."""
    raised: str | None = None
    attempts: int = 1
    line: int | None = None
    fills: list[Fill] = []


class Bug(JournalEntry):
    """The plugin itself failed in this process, so the run cannot be recorded."""

    message: str


AnyEntry = (
    Bug
    | FilledOutsideTests
    | Shares
    | UnwatchedState
    | Missing
    | Imported
    | Sighted
    | Opened
    | FileWritten
    | Collected
    | Watched
)
_ENCODER = msgspec.msgpack.Encoder()
_DECODER = msgspec.msgpack.Decoder(AnyEntry)


class Journal:
    """One process's end of the journal. It keeps entries in memory until it is opened."""

    def __init__(self) -> None:
        self.folder = ""
        self._owner: int | None = None
        self._file: int | None = None
        self._kept: list[AnyEntry] = []

    def open(self, folder: str | None) -> None:
        """Start writing to the controller's folder, or to a new one."""
        if folder is None:
            folder, self._owner = tempfile.mkdtemp(prefix="ponens-"), real.os.getpid()
        self.folder = folder
        # A worker on another machine has no such folder; its tests then read as not run.
        with suppress(OSError):
            name = os.path.join(folder, os.urandom(8).hex())
            self._file = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_APPEND | getattr(os, "O_BINARY", 0), 0o600)
        early, self._kept = self._kept, []
        for entry in early:
            self.add(entry)

    def add(self, entry: AnyEntry) -> None:
        """The entry must not change afterwards."""
        if self._file is None or self._owner == real.os.getpid():
            self._kept.append(entry)
            return
        # An entry that is lost leaves its test unverified, which is safer than failing the test over it.
        with suppress(OSError, UnicodeError):
            data = _ENCODER.encode(entry)
            real.os.write(self._file, len(data).to_bytes(4) + data)

    def read(self) -> Iterator[AnyEntry]:
        """Once only."""
        kept, self._kept = self._kept, []
        yield from kept
        for path in sorted(Path(self.folder).iterdir()):
            data, start = memoryview(path.read_bytes()), 0
            while (end := start + 4 + int.from_bytes(data[start : start + 4])) <= len(data):
                yield _DECODER.decode(data[start + 4 : end])
                start = end

    def close(self) -> None:
        if self._file is not None:
            with suppress(OSError):
                os.close(self._file)
            self._file = None
        if self._owner == real.os.getpid():
            shutil.rmtree(self.folder, ignore_errors=True)
