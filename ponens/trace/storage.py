"""Loading and saving traces."""

import json
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ponens import shell
from ponens.errors import PonensError
from ponens.files import MAX_DEPTH, MAX_JSON_BYTES, Json, locked, parse_json, read_bytes, read_json, write_atomic
from ponens.trace.model import Trace
from ponens.trace.store import KEY, spelled

SPEC_VERSION = "1.13"
_KEPT = "The file is as it was. Payloads hold plain JSON values; `ponens trace compact` makes a trace smaller."


# A test suite may freeze the clock, and replace every module's reference to it. No tool looks inside a tuple.
_CLOCK = (time.time, time.gmtime, time.strftime)


def seconds_now() -> float:
    return _CLOCK[0]()


def utc_now() -> str:
    _, gmtime, strftime = _CLOCK
    return strftime("%Y-%m-%dT%H:%M:%SZ", gmtime(seconds_now()))


def create_empty_trace(model: str | None = None, assistant: str = "pytest-ponens") -> Json:
    """The dictionary of a new trace."""
    trace: Json = {"trace_id": f"trace-{os.urandom(6).hex()}", "spec_version": SPEC_VERSION, "assistant": assistant}
    if model is not None:
        trace["model"] = model
    return trace | {"timestamp": utc_now(), "trigger": {"type": "TaskReceived"}, "actions": [], "artifacts": []}


def read_document(path: Path) -> object:
    """The JSON in a trace file, not yet checked."""
    record = shell.join(["pytest", f"--ponens-trace={path}"])
    if not os.path.exists(path):
        return read_json(path, f"Check the path, or record a trace with `{record}`.")
    data = read_bytes(path, MAX_JSON_BYTES)
    start = data[:4096].replace(b"\0", b"")
    if re.search(rb"<(\w+:)?testsuite", start) and b'"trace_id"' not in start:
        verify = shell.join(["ponens", "verify", "--oracle", "junit", "--target", json.dumps({"files": [str(path)]})])
        raise PonensError(f"{path}: is JUnit XML, not a trace", f"Add its results to a trace with: {verify}")
    # Only what is plainly a trace can be recorded again. Anything else may be someone's only copy.
    hint = "Check the path. A trace is the JSON file that `pytest --ponens-trace=trace.json` writes."
    if b'"trace_id"' in start and b'"spec_version"' in start:
        hint = f"This trace is damaged. Restore it, or delete it and run `{record}`."
    return parse_json(data, str(path), hint)


def open_trace(path: Path) -> Trace:
    return Trace(read_document(path), str(path))


def load_trace(path: str | os.PathLike[str]) -> Json:
    """The dictionary of the trace at `path`. Raises PonensError if it cannot be read or trusted."""
    return open_trace(Path(path)).document


def _indented(value: Json) -> bytes:
    # A lone surrogate has no UTF-8 form; its backslash form is the JSON escape for it.
    return (json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n").encode("utf-8", "backslashreplace")


def _pieces(trace: Json) -> list[bytes]:
    """Indented JSON. Stored objects come last, sorted and one to a line, so a diff shows whole objects."""
    section = trace.get(KEY)
    if not section or not section.get("objects"):
        return [_indented(trace)]
    others = {key: value for key, value in section.items() if key != "objects"}
    shell: Json = {key: value for key, value in trace.items() if key != KEY} | {KEY: others | {"objects": {}}}
    head, _, tail = _indented(shell).rpartition(b"{}")
    objects = section["objects"]
    lines = [b'      "%b": %b,\n' % (name.encode(), spelled(objects[name])) for name in sorted(objects)]
    return [head + b"{\n", *lines[:-1], lines[-1].removesuffix(b",\n") + b"\n    }" + tail]


def encode(trace: Json) -> bytes:
    return b"".join(_pieces(trace))


def write_trace(trace: Json, path: Path, timestamp: str | None = None) -> None:
    """Save while already holding the lock."""
    try:
        pieces = _pieces(trace | {"timestamp": timestamp or utc_now()})
    except (TypeError, ValueError, RecursionError) as error:
        raise PonensError(f"{path}: cannot be written as JSON: {error}", _KEPT) from None
    # What could not be read again must not replace what can.
    if sum(map(len, pieces)) > MAX_JSON_BYTES or b"\n" + b"  " * (MAX_DEPTH + 1) in pieces[0]:
        limits = f"{MAX_JSON_BYTES // 2**20} MiB or {MAX_DEPTH} levels"
        raise PonensError(f"{path}: would be past the limit of {limits}", _KEPT)
    write_atomic(path, *pieces)


def save_trace(trace: Json, path: str | os.PathLike[str]) -> None:
    """Replace the file at `path` atomically. To add to a trace that others may be writing, use `update_trace`."""
    with locked(Path(path)):
        write_trace(trace, Path(path))


def open_or_create(path: Path) -> Trace:
    """An empty file, as `mktemp` leaves one, counts as no trace yet."""
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return Trace(create_empty_trace(), str(path))
    return open_trace(path)


@contextmanager
def update_trace(path: str | os.PathLike[str]) -> Iterator[Json]:
    """Load or create a trace, yield its dictionary, and save it, all under one lock. An exception saves nothing."""
    with locked(Path(path)):
        document = open_or_create(Path(path)).document
        yield document
        write_trace(Trace(document, str(path)).document, Path(path))
