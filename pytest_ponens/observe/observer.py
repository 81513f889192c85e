"""Watching what runs, what is imported and what is opened, and putting it down to the test, fixture or import."""

import gc
import os
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any
from urllib.parse import unquote, urlsplit

from ponens.dependencies.inputs import BYTES, LISTING, SOURCES
from ponens.source.outline import EXISTS, IMPORT
from ponens.trace.store import Unit
from ponens.workspace.project import is_test_side
from pytest_ponens import child, compat
from pytest_ponens.guard import Guard
from pytest_ponens.journal import Activity, Imported, Journal, Lines, Missing, Opened, Place
from pytest_ponens.observe import real
from pytest_ponens.observe.bytecode import is_outdated
from pytest_ponens.observe.children import Children
from pytest_ponens.observe.missing import LastFinder, candidates
from pytest_ponens.observe.patches import PatchWatcher
from pytest_ponens.observe.sensors import new_sensor
from pytest_ponens.observe.sightings import Sightings
from pytest_ponens.observe.stack import callers, importer_of, module_of, on_whose_behalf, seeker_of, spawns_for_itself
from pytest_ponens.observe.state import StateWatcher
from pytest_ponens.settings import Settings

HOOK_TAKEN = "another tool holds the profiling hook"
# A test's own arguments can cause these, or its use of the stack, the memory or the disk.
_NOT_OUR_FAULT = (OSError, RecursionError, MemoryError, UnicodeError)

_Handler = Callable[["Observer", tuple[Any, ...], FrameType], None]
_observers: list["Observer"] = []
_handlers: dict[str, _Handler] = {}


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _handlers and (frame := compat.frame_at_depth(0).f_back):
        for observer in _observers:
            observer.handle(_handlers[event], arguments, frame)


def _after_fork() -> None:
    for observer in _observers[::-1]:
        observer.forked()


@dataclass(frozen=True)
class _Import:
    """A module that is being imported."""

    entry: Imported
    namespace: dict[str, Any]
    frame_id: int


class Observer:
    """Credits each event to the innermost activity that is open. It must never change what a test does."""

    def __init__(self, settings: Settings, journal: Journal, guard: Guard) -> None:
        self._test_paths = settings.workspace.bindings.test_paths
        self._busy: set[int] = set()
        """The threads in which our own work is under way, whose audit events do not count."""
        self._files = Sightings(settings, journal, self._busy)
        self.source = self._files.source
        self.patches = PatchWatcher(self.source, self._is_test_side)
        self.state = StateWatcher(journal)
        self.test_modules: set[str] = set()
        self.in_test = False
        """Whether a test is running, bound or not."""
        self._journal = journal
        self._guard = guard
        self._children = Children(self._files)
        self._finder = LastFinder(partial(self.handle, Observer.on_missing))
        self._openings: set[tuple[Unit, Place]] = set()
        self._open: list[Activity] = []
        self._credited: Activity | None = None
        """The activity that has all that the sensor reported since it last started afresh."""
        self._importing: list[_Import] = []
        self._remembered: dict[str, dict[int, set[Unit]]] = {}
        """By file and line, the inputs that a library's function has read, and may serve from a cache from then on."""
        self._lines: dict[Lines, Lines] = {}
        """Many tests run the same functions of a file, and then share one tuple."""
        self._thread = real.threading.get_ident()
        self._failure: str | None = None
        self._spawns = 0
        child.stop()
        self._sensor = new_sensor()

    def start(self) -> None:
        loaded = False
        for module in list(sys.modules.values()):
            if type(module) is ModuleType and (path := self._files.register(vars(module))):
                self._journal.add(Imported(path, module.__name__))
                self._watch_module(path, vars(module))
                loaded = True
        if loaded or "multiprocessing" in sys.modules or "concurrent.interpreters" in sys.modules:
            for function in gc.get_objects():
                if type(function) is FunctionType:
                    self._watch(function.__code__)
        if not _handlers:
            # Neither hook can be removed, so one serves every run in this process.
            _handlers.update(_HANDLERS)
            sys.addaudithook(_audit)
            if hasattr(os, "register_at_fork"):
                os.register_at_fork(after_in_child=_after_fork)
        self._children.open()
        self._finder.install()
        _observers.append(self)

    def stop(self) -> None:
        if self in _observers:
            _observers.remove(self)
            with self._guard:
                self.end_imports()
        self._sensor.stop()
        self._finder.remove()
        self._open.clear()

    def finish(self) -> None:
        """Stop, and free the copies of watched state for the work of writing the trace."""
        self.stop()
        self.patches, self.state = PatchWatcher(self.source, self._is_test_side), StateWatcher(self._journal)

    def close(self) -> None:
        self.stop()
        self._children.close()

    def forked(self) -> None:
        """A test's child reports as any other does. Between tests, a fork is a plugin's way to run the next one."""
        if self.in_test or self._open:
            self._importing.clear()
            self.stop()
            child.start((child.FORK,), self._children.folder)

    def _is_test_side(self, path: str) -> bool:
        return path in self.test_modules or is_test_side(path, self._test_paths)

    def _watch(self, code: CodeType) -> None:
        if self.source(code.co_filename) or code.co_filename in self._files.hands_off:
            self._sensor.watch(code)

    def _watch_module(self, path: str, namespace: dict[str, Any]) -> None:
        with suppress(RuntimeError):  # another thread is changing the module
            self.patches.watch(path, namespace)
            self.state.watch(path, namespace)

    def holds_tests(self, path: str) -> None:
        self.test_modules.add(path)
        self.patches.holds_tests(path)
        self.state.holds_tests(path)

    # Stretches of the run.

    def _collect(self) -> None:
        held, codes = self._sensor.pause(), self._sensor.take()
        if not self._open:
            if codes:
                self._credited = None
            # What a plugin does between tests, or a test that is not bound, may have started a pool.
            self._children.may_exist |= "multiprocessing.util" in sys.modules or "_interpreters" in sys.modules
            self._collect_children(None)
            return
        activity = self._open[-1]
        if real.threading.active_count() > 1:
            # A thread that was started earlier works for this test without entering its function again.
            others = compat.frames_of_other_threads(self._thread)
            codes += (caller.f_code for frame in others for caller in callers(frame))
        if codes:
            self._credit(activity, codes)
        self._collect_children(activity)
        if held:
            activity.blind = activity.blind or self._failure
        else:
            activity.blind = HOOK_TAKEN

    def _collect_children(self, activity: Activity | None) -> None:
        if self._children.may_exist:
            with self._files.unwatched(), suppress(FileNotFoundError):  # A test may empty the temporary folder.
                self._children.collect(activity)
                self._children.tick()

    def _credit(self, activity: Activity, codes: list[CodeType]) -> None:
        by_file: dict[str, list[int]] = defaultdict(list)
        for code in codes:
            by_file[code.co_filename].append(code.co_firstlineno)
        for filename, lines in by_file.items():
            if path := self.source(filename):
                if 1 in lines:
                    # The module's own code starts there too.
                    lines = [c.co_firstlineno for c in codes if c.co_filename == filename and c.co_name != "<module>"]
                if lines:
                    lines.sort()
                    activity.add_ran(path, self._lines.setdefault(ran := tuple(lines), ran))
                continue
            kind, *names = self._files.hands_off.get(filename, ("",))
            if names and any(code.co_filename == filename and code.co_name in names for code in codes):
                activity.started[kind] = (kind,)
                self._children.may_exist = True
            if remembered := self._remembered.get(filename):
                for line in lines:
                    activity.recalled.update(remembered.get(line, ()))

    def _resume(self) -> None:
        if self._open:
            before, activity = self._credited, self._open[-1]
            self._credited = activity
            if not self._sensor.resume(afresh=activity is not before):
                activity.blind = HOOK_TAKEN

    def begin(self, activity: Activity) -> None:
        self.end_imports()
        self._collect()
        self._open.append(activity)
        self._resume()

    def end(self, activity: Activity) -> None:
        self.end_imports()
        self._close(activity)
        self._resume()

    def _close(self, activity: Activity) -> None:
        while any(activity is other for other in self._open):
            self._collect()
            self._open.pop()

    def end_imports(self) -> None:
        """End those whose frames have returned but live on, as they do in a traceback that a module keeps."""
        if not self._importing:
            return
        running = {id(frame) for frame in callers(compat.frame_at_depth(0))}
        while self._importing and self._importing[-1].frame_id not in running:
            late = self._importing[-1]
            self._imported(late)
            if self._open and late.entry.activity is not None:
                # What ran after it had returned cannot be told apart from the import.
                self._open[-1].absorb(late.entry.activity)

    @contextmanager
    def watching(self, activity: Activity) -> Iterator[None]:
        with self._guard:
            self.begin(activity)
        try:
            yield
        finally:
            with self._guard:
                self.end(activity)

    # Audit events.

    def handle(self, handler: _Handler, arguments: tuple[Any, ...], frame: FrameType) -> None:
        if (thread := real.threading.get_ident()) in self._busy:
            return
        self._busy.add(thread)
        try:
            handler(self, arguments, frame)
        except _NOT_OUR_FAULT as error:
            reason = f"observing it failed with {type(error).__name__}"
            if handler is Observer.on_exec:
                # A module that was missed stays out of sight for the rest of the run.
                self._failure = reason
            elif self._open:
                self._open[-1].blind = reason
        except Exception as error:
            self._guard.caught(error)
        finally:
            self._busy.discard(thread)

    def on_exec(self, arguments: tuple[Any, ...], frame: FrameType) -> None:
        code = arguments[0]
        if not isinstance(code, CodeType):
            return
        if not code.co_filename.endswith(".py"):
            self._on_generated(code, frame)
            return
        if (namespace := compat.namespace_being_imported(frame)) is not None:
            self._on_import(code, namespace, frame)
        elif code.co_name == "<module>" and (path := self.source(code.co_filename)):
            # Run as a script: all of it is then an input.
            self._note((path, BYTES), frame)
        self._watch(code)

    def _on_generated(self, code: CodeType, frame: FrameType) -> None:
        """Code that was built as text, such as a compiled template, names things that no source file shows."""
        if self._open:
            modules = self._files.modules
            paths = [modules[name] for name in code.co_names if name in modules]
            if code.co_names and (path := self.source(frame.f_code.co_filename)):
                paths.append(path)
            for path in paths:
                self._open[-1].named.setdefault(path, set()).update(code.co_names)

    def _on_import(self, code: CodeType, namespace: dict[str, Any], frame: FrameType) -> None:
        if not (path := self._files.register(namespace, code.co_filename)):
            return
        importer, by_call = importer_of(frame)
        by_statement = not by_call and self.source(importer.f_code.co_filename)
        entry = Imported(
            path, namespace["__name__"], by_name=not (by_statement or module_of(importer) in compat.IMPORTS_TESTS)
        )
        entry.outdated = is_outdated(code, namespace)
        started = _Import(entry, namespace, id(frame))
        if real.threading.get_ident() == self._thread:
            entry.activity = Activity()
            self.begin(entry.activity)
            self._importing.append(started)
            importing = self._open[-2:-1]
        else:
            self._journal.add(entry)
            importing = self._open[-1:]
        for activity in importing:
            activity.imported.add(path)
        compat.call_on_return(frame, lambda: self._returned(started))

    def _returned(self, started: _Import) -> None:
        if self not in _observers:
            return
        with self._guard:
            if started.entry.activity is None:
                self._watch_module(started.entry.path, started.namespace)
            elif real.threading.get_ident() == self._thread and any(started is other for other in self._importing):
                while self._importing[-1] is not started:
                    self._imported(self._importing[-1])
                self._imported(started)

    def _imported(self, ended: _Import) -> None:
        self._importing.pop()
        if ended.entry.activity is not None:
            self._close(ended.entry.activity)
        self._journal.add(ended.entry)
        self._watch_module(ended.entry.path, ended.namespace)
        self._resume()

    def _note(self, unit: Unit, frame: FrameType) -> None:
        """Credit an input to what is under way, and to the functions that may remember it for later tests."""
        if self._open:
            self._open[-1].inputs.add(unit)
        self._note_callers(unit, frame)

    def _note_callers(self, unit: Unit, frame: FrameType) -> None:
        codes = (caller.f_code for caller in callers(frame))
        places = {(path, code.co_firstlineno) for code in codes if (path := self.source(code.co_filename))}
        if new := [place for place in places if (unit, place) not in self._openings]:
            self._openings.update((unit, place) for place in new)
            self._journal.add(Opened(unit, new))

    def on_rename(self, arguments: tuple[Any, ...], _frame: FrameType) -> None:
        self._files.opened(arguments[1], real.os.O_WRONLY)

    def on_copy(self, arguments: tuple[Any, ...], frame: FrameType) -> None:
        self.on_open(arguments[:1], frame)
        self.on_rename(arguments, frame)

    def on_open(self, arguments: tuple[Any, ...], frame: FrameType) -> None:
        flags = arguments[2] if len(arguments) > 2 else 0
        location = self._files.location(arguments[0])
        if location.endswith(".py") and not flags & real.os.O_CREAT and not on_whose_behalf(frame, self.source)[0]:
            return
        if units := self._files.opened(location, flags):
            for unit in units:
                self._note(unit, frame)
            for code in on_whose_behalf(frame, self.source)[1]:
                by_line = self._remembered.setdefault(code.co_filename, {})
                by_line.setdefault(code.co_firstlineno, set()).update(units)
                self._sensor.watch(code)

    def on_missing(self, arguments: tuple[Any, ...], frame: FrameType) -> None:
        name, folders = arguments
        if not (seeker := seeker_of(frame)):
            return
        by_project, by_call = self.source(seeker[0].f_code.co_filename), seeker[1]
        # Libraries try many optional imports, which nobody would come to supply from the project.
        if not (by_project or by_call or folders):
            return
        paths = list(candidates(name, folders, self._files.locator))
        if by_project:
            for path in paths:
                self._note((path, EXISTS + IMPORT), frame)
        elif paths:
            self._journal.add(Missing(paths))

    def on_connect(self, arguments: tuple[Any, ...], frame: FrameType) -> None:
        database = arguments[0]
        if isinstance(database, str) and database.startswith("file:"):
            database = unquote(urlsplit(database).path)
            if real.os.name == "nt" and database[2:3] == ":":
                database = database.removeprefix("/")
        self.on_open((database,), frame)

    def on_listing(self, arguments: tuple[Any, ...], frame: FrameType) -> None:
        if any(on_whose_behalf(frame, self.source)) and (path := self._files.folder(arguments[0])):
            self._note((path, LISTING), frame)

    def on_spawn(self, arguments: tuple[Any, ...], frame: FrameType, event: str) -> None:
        if spawns_for_itself(frame) or not (command := child.command_of(event, arguments, frame)):
            return
        self._children.may_exist = True
        self._note_callers((".", SOURCES), frame)
        if self._open:
            self._spawns += 1
            self._open[-1].started[str(self._spawns)] = command

    def on_setattr(self, arguments: tuple[Any, ...], frame: FrameType) -> None:
        self.patches.rewritten(arguments[0], arguments[1])
        self.on_function(arguments[2:], frame)

    def on_function(self, arguments: tuple[Any, ...], _frame: FrameType) -> None:
        """A function is given code that no module defined as it stands."""
        if isinstance(arguments[0], CodeType):
            self._watch(arguments[0])

    def on_setprofile(self, _arguments: tuple[Any, ...], frame: FrameType) -> None:
        # Putting our hook back afterwards does not make up for what ran meanwhile.
        if self._open and module_of(frame) not in (child.__name__, "threading"):
            self._open[-1].blind = HOOK_TAKEN


_HANDLERS: dict[str, _Handler] = {
    "exec": Observer.on_exec,
    "open": Observer.on_open,
    "sqlite3.connect": Observer.on_connect,
    "os.rename": Observer.on_rename,
    child.COPY: Observer.on_copy,
    "os.listdir": Observer.on_listing,
    "os.scandir": Observer.on_listing,
    "object.__setattr__": Observer.on_setattr,
    "function.__new__": Observer.on_function,
    **{event: partial(Observer.on_spawn, event=event) for event in child.SPAWNS},
}
if sys.version_info < (3, 12):
    _HANDLERS["sys.setprofile"] = Observer.on_setprofile
