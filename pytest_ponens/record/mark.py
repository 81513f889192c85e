"""Marking a run as started, so that earlier results do not pass the gate once it has died."""

import os
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from ponens.errors import PonensError
from ponens.files import lock_folder, locked, write_atomic
from ponens.trace.model import Trace
from ponens.trace.storage import open_or_create, write_trace
from ponens.trace.store import File, Unfinished


def _life_sign(run: Unfinished) -> FileLock:
    """A run holds this lock, which the operating system releases if it dies."""
    return FileLock(Path(tempfile.gettempdir(), f"ponens-{run.id}.lock"), blocking=False, thread_local=False)


def _is_running(run: Unfinished) -> bool:
    lock = _life_sign(run)
    try:
        lock.acquire()
    except Timeout:
        return True
    except OSError:
        return False
    _release(lock)
    return False


def _release(lock: FileLock) -> None:
    lock.release()
    with suppress(OSError):
        os.unlink(lock.lock_file)


class StartMark:
    """One run's entry under `unfinished`. It is in the trace itself, so it goes wherever the trace is uploaded.

    While there is no trace, the entry waits beside its lock, and the first shard to write one takes it in.
    """

    def __init__(self, path: Path, run: Unfinished, is_whole: bool) -> None:
        self.run = run
        self.is_placed = False
        """Whether the trace holds it."""
        self.is_saved = False
        self.files: list[File] = []
        """Those that the trace held when the run started, without their digests."""
        self._path = path
        self._folder = lock_folder(path)
        self._is_whole = is_whole
        self._life_sign = _life_sign(run)
        self._made_good: set[Unfinished] = set()
        self._original: tuple[bytes, os.stat_result] | None = None
        """The file as it was found. It is held for the whole run, so it is compressed."""
        self._written: tuple[int, int, int] | None = None

    def _beside(self, name: str) -> Path:
        return self._folder / f"{name}.started"

    def _waiting(self) -> Iterator[Unfinished]:
        for path in self._folder.glob("*.started"):
            with suppress(OSError, msgspec.DecodeError):
                yield msgspec.json.decode(path.read_bytes(), type=Unfinished)

    def _makes_good(self, other: Unfinished) -> bool:
        """Whether this run repeats one that died. A shard that is running, or ran other tests, keeps its mark."""
        repeats = self._is_whole or (other.selection, other.folder) == (self.run.selection, self.run.folder)
        return other.label == self.run.label and repeats and not _is_running(other)

    def _signature(self) -> tuple[int, int, int]:
        status = self._path.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns

    def place(self) -> None:
        """Raises PonensError only if the trace cannot be read. One that cannot be written is reported at the end."""
        if self._path.exists() and not self._path.is_file():
            open_or_create(self._path)
            return
        with suppress(OSError):
            self._life_sign.acquire()
        try:
            with locked(self._path):
                self._place(open_or_create(self._path))
        except (PonensError, OSError):
            open_or_create(self._path)

    def _place(self, trace: Trace) -> None:
        self._made_good = set(filter(self._makes_good, (*trace.store.unfinished, *self._waiting())))
        if not self._path.exists() or not self._path.stat().st_size:
            write_atomic(self._beside(self.run.id), msgspec.json.encode(self.run))
            return
        self.files = [msgspec.structs.replace(file, digests=()) for file in trace.store.files()]
        self._original = zlib.compress(self._path.read_bytes(), zlib.Z_BEST_SPEED), self._path.stat()
        trace.store.set_unfinished([*trace.store.unfinished, self.run])
        write_trace(trace.document, self._path, trace.document.get("timestamp"))
        self.is_placed, self._written = True, self._signature()

    def _write(self, trace: Trace, settled: set[Unfinished], timestamp: str | None) -> None:
        waiting = list(self._waiting())
        trace.store.set_unfinished({*trace.store.unfinished, *waiting} - settled)
        write_trace(trace.document, self._path, timestamp)
        self.is_placed = False
        for run in waiting:
            self._beside(run.id).unlink(missing_ok=True)

    def save(self, trace: Trace) -> None:
        """Write the trace, which now holds this run. The caller has the lock."""
        self._write(trace, {self.run, *self._made_good}, self.run.time)
        self.is_saved = True

    def withdraw(self, trace: Trace, *, finished: bool) -> None:
        """The run has nothing to add to the trace, so leave the file as it was found. The caller has the lock."""
        settled = {self.run}
        if finished:
            settled |= self._made_good
        self._beside(self.run.id).unlink(missing_ok=True)
        if self._original and len(settled) == 1 and self._path.exists() and self._signature() == self._written:
            data, status = self._original
            write_atomic(self._path, zlib.decompress(data, bufsize=status.st_size))
            os.utime(self._path, ns=(status.st_atime_ns, status.st_mtime_ns))
            trace.store.set_unfinished(set(trace.store.unfinished) - settled)
            self.is_placed = False
        elif not settled.isdisjoint(trace.store.unfinished):
            # The run's objects were stored before it was known to have no news, and nothing refers to them.
            trace.store.keep_only(stamp for _, stamp in trace.stamped)
            self._write(trace, settled, trace.document.get("timestamp"))

    def release(self) -> None:
        if self._life_sign.is_locked:
            _release(self._life_sign)
