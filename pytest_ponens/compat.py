"""All that the plugin takes from the internals of pytest and CPython, each with the reason why.

Look here first when a new release of either breaks a recording. One use is elsewhere: plugin.py sets pytest's import
hook aside before it imports any module of ours, this one included.
"""

import argparse
import sys
import sysconfig
import types
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise
from struct import Struct
from types import FrameType, ModuleType
from typing import Any

import pytest

from pytest_ponens.observe import real

# pytest

IMPORTS_TESTS = ("_pytest.pathlib", "_pytest.config", "_pytest.compat", "_pytest.fixtures")
"""The modules that import test files and plugins, and that resolve their lazy imports by looking for fixtures in them.

No hook tells their imports from those of a framework.
"""
READS_PARAMETERS = ("_pytest.mark.structures", "_pytest.fixtures")
"""The modules that draw on the iterables which tests give as parameters, such as `Path.glob`."""


def parse_arguments(config: pytest.Config, arguments: Sequence[str]) -> argparse.Namespace:
    """What these arguments say by themselves. `config.option` mixes the command line with `addopts`."""
    return config._parser.parse_known_args(arguments)


def has_setting(config: pytest.Config, name: str) -> bool:
    """Whether a plugin declares this setting. `getini` raises the same error for an unknown name as for a bad value."""
    return name in config._parser._inidict


def ungrouped_options(config: pytest.Config) -> Iterator[tuple[str, Sequence[str]]]:
    """The destination and flags of each option added with `parser.addoption`. pytest lists them only in its help."""
    for option in config._parser._anonymous.options:
        yield option.dest, option.names()


def active_fixtures(request: pytest.FixtureRequest) -> Mapping[str, pytest.FixtureDef[Any]]:
    """The definitions set up so far, with those from `getfixturevalue`. The public `fixturenames` has names alone."""
    return request._fixture_defs


def fixture_chains(item: pytest.Item) -> Iterator[tuple[str, list[pytest.FixtureDef[Any]]]]:
    """Each fixture of an item, then those of the same name that it overrides and asks for. No hook reports these."""
    request = getattr(item, "_request", None)
    if not request:
        return
    for name, active in active_fixtures(request).items():
        chain = [active]
        if name in active.argnames:
            overridden = list(request._arg2fixturedefs.get(name) or ())
            while name in chain[-1].argnames and chain[-1] in overridden[1:]:
                chain.append(overridden[overridden.index(chain[-1]) - 1])
        yield name, chain


def traceback_lines(excinfo: pytest.ExceptionInfo[BaseException]) -> list[tuple[str, int]]:
    """The filename and line of each frame that pytest shows. Its traceback's entries are not a public type."""
    return [(entry.frame.code.raw.co_filename, entry.lineno + 1) for entry in excinfo.traceback]


def foreign_wrappers(hook: Any) -> list[Any]:
    """The functions that other plugins wrap around a hook. pytest's own do no work for a test."""
    wrappers = (one.function for one in hook.get_hookimpls() if one.wrapper or one.hookwrapper)
    return [one for one in wrappers if one.__module__.partition(".")[0] not in ("_pytest", "pytest_ponens")]


def crash_message(report: pytest.TestReport | pytest.CollectReport) -> str:
    """The exception's own words. In public, a report has only the whole text, whose form depends on `--tb`."""
    return str(getattr(getattr(report.longrepr, "reprcrash", None), "message", "") or "")


# CPython

frame_at_depth = sys._getframe
"""An audit hook is not told who caused the event. This is an alias because a wrapper would slow every event."""
address_of = object.__hash__
"""Tells live objects apart as `id` does, which would raise an audit event for each."""


def frames_of_other_threads(own: int) -> list[FrameType]:
    """Where they are now. No event reports a function that was entered earlier and is still running."""
    return [frame for thread, frame in sys._current_frames().items() if thread != own]


def namespace_being_imported(frame: FrameType) -> dict[str, Any] | None:
    """The module's globals, if `frame` is a loader that calls `exec`. The audit event carries only the code."""
    function = frame.f_code.co_name
    if function == "_call_with_frames_removed" and len(frame.f_locals["args"]) > 1:
        namespace: dict[str, Any] = frame.f_locals["args"][1]
        return namespace
    if function == "exec_module" and isinstance(module := frame.f_locals.get("module"), ModuleType):
        return vars(module)
    return None


class _OnRelease:
    """Calls an action when the last reference to it goes."""

    def __init__(self, action: Callable[[], None]) -> None:
        self._action = action

    def __del__(self) -> None:
        self._action()


def call_on_return(frame: FrameType, action: Callable[[], None]) -> None:
    """No audit event ends an import, but a frame releases its variables. A traceback that keeps it delays the call."""
    frame.f_locals["ponens import"] = _OnRelease(action)


def class_dict(cls: type) -> dict[str, Any]:
    """The dictionary behind the proxy that `vars` gives. Only a real dictionary has a change counter."""
    found: dict[str, Any] = real.gc.get_referents(vars(cls))[0]
    return found


def instance_dict(value: object) -> dict[str, Any] | None:
    """An object's attributes. `vars` could run code of its class, and so wake a lazy proxy."""
    descriptor: Any = None
    for base in type(value).__mro__:
        if (descriptor := vars(base).get("__dict__")) is not None:
            break
    if type(descriptor).__name__ != "getset_descriptor":
        return None
    found = descriptor.__get__(value)
    if type(found) is not dict:
        return None
    return found


LAZY_IMPORT: type | None = getattr(types, "LazyImportType", None)
"""From Python 3.15, what a lazily imported name holds until it is first used."""


def resolves_to(held: object, value: object) -> bool:
    """Whether `held` is a lazy import of `value`. Only its repr says of what, and `resolve` could import that."""
    if type(held) is not LAZY_IMPORT:
        return False
    module, _, name = repr(held).partition("'")[2].rpartition("'")[0].rpartition(".")
    loaded = sys.modules.get(module)
    return issubclass(type(loaded), ModuleType) and object.__getattribute__(loaded, "__dict__").get(name, held) is value


_UNUSUAL_BUILDS = ("Py_GIL_DISABLED", "Py_DEBUG", "Py_TRACE_REFS")
_WORD = 8


def _is_usual_build() -> bool:
    is_cpython = sys.implementation.name == "cpython" and sys.version_info < (3, 14)
    return (
        is_cpython and not hasattr(sys, "gettotalrefcount") and not any(map(sysconfig.get_config_var, _UNUSUAL_BUILDS))
    )


def change_counter() -> Callable[[Sequence[dict[Any, Any]]], Callable[[], object]] | None:
    """Up to 3.13 a dictionary counts its changes (PEP 509), in the word after its header and its length.

    Given some dictionaries, which the caller keeps alive, this makes a function that reads those words in one step.
    It is None wherever they are not certain to be there.
    """
    if not _is_usual_build() or sys.maxsize < 2**32:
        return None
    try:
        from ctypes import c_char
    except ImportError:  # Python was built without libffi
        return None
    offset, memory = object.__basicsize__ + _WORD, c_char * sys.maxsize

    def counter(dictionaries: Sequence[dict[Any, Any]]) -> Callable[[], object]:
        places = sorted(set(map(id, dictionaries)))
        # One record, whose padding is all the memory between those words.
        read = Struct("=Q" + "".join([f"{after - one - _WORD}xQ" for one, after in pairwise(places)])).unpack_from
        start = places[0] + offset
        # The view of memory must not outlive the call, or a tool that inspects every object might read through it.
        return lambda: read(memory.from_address(start))

    # Replacing a value changes nothing else in a dictionary's own memory.
    probe = {"key": 0}
    read = counter([probe])
    before = read()
    probe["key"] = 1
    if read() == before:
        return None
    return counter


def _ids_one_by_one(members: tuple[object, ...]) -> object:
    return tuple(map(id, members))


def id_reader() -> Callable[[tuple[object, ...]], object]:
    """Gives values that are equal for tuples of the very same objects. `==` would run the members' own code.

    In CPython a tuple's memory ends with its members' addresses, and copying those is many times faster than `id`.
    """
    if sys.implementation.name != "cpython":
        return _ids_one_by_one
    try:
        from ctypes import c_char, c_void_p, sizeof
    except ImportError:
        return _ids_one_by_one
    offset, width, memory = tuple.__basicsize__, sizeof(c_void_p), c_char * sys.maxsize

    def ids(members: tuple[object, ...]) -> object:
        return members and memory.from_address(id(members) + offset)[: width * len(members)]

    if ids((sys,)) != id(sys).to_bytes(width, sys.byteorder):
        return _ids_one_by_one
    return ids
