"""Reading and writing files: size limits, JSON, digests, atomic saves and locks."""

import gc
import hashlib
import json
import math
import os
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ponens.errors import PonensError

Json = dict[str, Any]

MAX_JSON_BYTES = 1024 * 2**20
MAX_DEPTH = 100
LOCK_SECONDS = 600

canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":"), check_circular=False).encode


def digest(data: bytes | str, length: int = 16) -> str:
    if isinstance(data, str):
        data = data.encode("utf-8", "surrogatepass")
    return hashlib.sha256(data).hexdigest()[:length]


def digest_of(value: object, length: int = 16) -> str:
    """The digest of a JSON value, whatever the order of its keys."""
    return digest(canonical(value), length)


def relative_path(path: str | os.PathLike[str], start: str | os.PathLike[str] = ".") -> str:
    """As `os.path.relpath`, except that a path on another drive stays absolute."""
    try:
        return os.path.relpath(path, start)
    except ValueError:
        return os.path.abspath(path)


def read_bytes(path: Path, limit: int, hint: str = "Check the path.") -> bytes:
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            if size <= limit:
                # A pipe or a device has no size, so the read is bounded as well.
                data = file.read(size or limit + 1)
                if len(data) <= limit:
                    return data
    except OSError as error:
        raise PonensError(f"{path}: cannot be read: {error.strerror}", hint) from None
    raise PonensError(f"{path}: is larger than the limit of {limit // 2**20} MiB", "Split it or make it smaller.")


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text} is not a finite number")
    return number


def _unique(pairs: list[tuple[str, Any]]) -> Json:
    """With a repeated key, a reviewer could read one value and the gate another."""
    if len(found := dict(pairs)) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {key!r} appears twice in one object")
    return found


def _too_deep(value: object) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        # One call in C per level, which costs a fraction of the parse.
        level = gc.get_referents(*level)
    return bool(level)


def parse_json(data: bytes | str, source: str, hint: str) -> Any:
    try:
        value = json.loads(data, object_pairs_hook=_unique, parse_float=_finite, parse_constant=_finite)
        if not _too_deep(value):
            return value
    except json.JSONDecodeError as error:
        raise PonensError(f"{source}:{error.lineno}:{error.colno}: is not valid JSON: {error.msg}", hint) from None
    except ValueError as error:
        raise PonensError(f"{source}: is not valid JSON: {error}", hint) from None
    except RecursionError:
        pass
    raise PonensError(f"{source}: is nested deeper than the limit of {MAX_DEPTH} levels", hint)


def read_json(path: Path, hint: str) -> Any:
    return parse_json(read_bytes(path, MAX_JSON_BYTES, hint), str(path), hint)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise PonensError(
            f"{path}: cannot be written: {error.strerror or error}",
            "The file is as it was. Check the folder's permissions and free space.",
        ) from None


def write_atomic(path: Path, *pieces: bytes) -> None:
    """Replace `path` whole or not at all, keeping its mode and any symbolic link to it."""
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f".{target.name}.{os.urandom(4).hex()}.tmp")
    with _writing(path):
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.exists() and not target.is_file():
            # Renaming over a device, such as /dev/stdout, would replace the device.
            path.write_bytes(b"".join(pieces))
            return
        try:
            with temporary.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, temporary)
                file.writelines(pieces)
                file.flush()
                os.fsync(file.fileno())
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)


def keep_newest(paths: Iterable[Path], most: int, most_bytes: float = math.inf) -> None:
    """Delete the oldest of these files until the rest are within both limits. The newest always stays."""
    # Another process may be doing the same, and then it will finish the job.
    with suppress(OSError):
        newest_first = sorted(((path.stat(), path) for path in paths), key=lambda one: -one[0].st_mtime_ns)
        size = 0
        for kept, (status, path) in enumerate(newest_first):
            size += status.st_size
            if kept and (kept >= most or size > most_bytes):
                path.unlink()


def lock_folder(path: Path) -> Path:
    target = Path(os.path.realpath(path))
    return target.with_name(f".{target.name}.locks")


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold off other writers of `path`. The operating system lets go if this process dies."""
    from filelock import FileLock  # slow to import, and readers never need it

    folder = lock_folder(path)
    lock = FileLock(folder / "lock", timeout=LOCK_SECONDS)
    with _writing(path):
        # Deleting a lock file would let two writers in. So it stays, in a folder that has git ignore it.
        folder.mkdir(parents=True, exist_ok=True)
        if not (folder / ".gitignore").exists():
            (folder / ".gitignore").write_bytes(b"*\n")
        lock.acquire(poll_interval=0.01)
    try:
        yield
    finally:
        lock.release()


@contextmanager
def gc_paused() -> Iterator[None]:
    """Traces are large and free of cycles, so collecting while building one only costs time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
