"""The hooks of a process that collects and runs tests."""

import os
from collections.abc import Generator, Iterable
from dataclasses import dataclass, field
from typing import Any

import pytest

from ponens.errors import PonensError
from ponens.redaction import Redactor
from ponens.trace.case_ids import CaseNamer
from pytest_ponens import compat
from pytest_ponens.binding import Binder
from pytest_ponens.guard import Guard
from pytest_ponens.journal import (
    FIXTURE,
    Activity,
    Collected,
    FilledOutsideTests,
    Imported,
    Journal,
    Listed,
    Place,
    Uncollected,
    Watched,
)
from pytest_ponens.observe.observer import Observer
from pytest_ponens.record.outcomes import message_of
from pytest_ponens.record.plugins import product_hooks, project_plugins
from pytest_ponens.record.refresh import needs_running
from pytest_ponens.settings import Settings

JUNIT_PROPERTY = "requirement"
_FAILURES = (Exception, SystemExit, pytest.fail.Exception)
_NOTHING = Activity()
"""What most teardowns come to. They share this one, which never changes."""


@dataclass
class _Collection:
    """What collection has found so far. `nodeids` are those from before any plugin changed them."""

    nodeids: dict[pytest.Item, str] = field(default_factory=dict)
    collectors: list[str] = field(default_factory=list)
    uncollected: list[Uncollected] = field(default_factory=list)
    listed: dict[pytest.Item, Listed] = field(default_factory=dict)
    error: str | None = None


class Worker:
    """Tells the observer when each test and shared fixture begins and ends, and journals what it saw."""

    def __init__(self, settings: Settings, journal: Journal, observer: Observer, guard: Guard) -> None:
        self._guard = guard
        self._settings = settings
        self._journal = journal
        self._observer = observer
        self._binder = Binder(settings, observer)
        self._environment = dict(os.environ)
        self._collection = _Collection()
        self._shared: dict[pytest.FixtureDef[Any], Activity] = {}
        self._requested: dict[pytest.FixtureDef[Any], list[pytest.FixtureDef[Any]]] = {}
        """The shared fixtures that each may have asked for by `getfixturevalue`, when it was last set up."""
        self._fixture_places: dict[tuple[pytest.FixtureDef[Any], ...], list[Place]] = {}
        self._watched: Watched | None = None
        self._after_unwatched = False
        self._parametrised = ""
        self._around: _Around | None = None

    # Collection.

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, Any]:
        # Here every item is seen, including those that a node id, --lf or a conftest.py will drop unannounced.
        report = yield
        with self._guard:
            self._collected(collector, report)
        return report

    def _collected(self, collector: pytest.Collector, report: pytest.CollectReport) -> None:
        name, collection = self._binder.id(collector, collector.nodeid), self._collection
        if report.passed:
            items = [node for node in report.result if isinstance(node, pytest.Item)]
            collection.nodeids |= {item: item.nodeid for item in items}
            # --lf answers for the files without failures, as if they were empty.
            if report.result or not collector.config.getoption("lf", False):
                collection.collectors.append(name)
            if any(isinstance(item, pytest.Function) for item in items):
                self._observer.holds_tests(self._binder.path(collector))
        else:
            collection.uncollected.append(Uncollected(name, report.failed, message_of(report)))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> Generator[None, Any, Any]:
        # Hooks and lazy iterables make parameters only now. They count as part of the import, as a list would.
        __tracebackhide__ = True
        activity = Activity()
        with self._observer.watching(activity):
            result = yield
        with self._guard:
            location = getattr(metafunc.module, "__file__", None) or ""
            if activity != _NOTHING and (path := self._observer.source(location)):
                self._journal.add(Imported(path, metafunc.module.__name__, activity=activity))
        return result

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> Generator[None, Any, Any]:
        result = yield
        with self._guard:
            self._bind(config, items)
        return result

    def _bind(self, config: pytest.Config, items: list[pytest.Item]) -> None:
        collection = self._collection
        # A module that is named twice on the command line is collected twice.
        chosen = {collection.nodeids.setdefault(item, item.nodeid) for item in items}
        dropped = {nodeid: item for item, nodeid in collection.nodeids.items() if nodeid not in chosen}
        # Collection may have loaded further secrets, from a .env file for instance.
        namer = CaseNamer(Redactor(self._environment, os.environ))
        try:
            for item in sorted((*items, *dropped.values()), key=collection.nodeids.__getitem__):
                listed = collection.listed[item] = self._binder.describe(item, collection.nodeids[item], namer)
                item.user_properties.extend((JUNIT_PROPERTY, name) for name in listed.requirements)
            if self._settings.refresh:
                due = needs_running(self._settings, collection.listed.values())
                config.hook.pytest_deselected(items=[item for item in items if collection.listed[item].id not in due])
                items[:] = [item for item in items if collection.listed[item].id in due]
        except PonensError as error:
            collection.error = f"ponens: {error}"
            items.clear()

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        with self._guard:
            self._observer.end_imports()
            self._journal.add(FilledOutsideTests(self._observer.state.fills(), at_import=True))
            self._report_collection(session)
            if self._has_foreign_wrappers(session.config):
                self._around = _Around(self)
                session.config.pluginmanager.register(self._around, "ponens-around")

    def _has_foreign_wrappers(self, config: pytest.Config) -> bool:
        hooks = config.hook.pytest_runtest_setup, config.hook.pytest_runtest_call, config.hook.pytest_runtest_teardown
        wrappers = (wrapper for hook in hooks for wrapper in compat.foreign_wrappers(hook))
        return any(not self._binder.place(wrapper) for wrapper in wrappers)

    def _report_collection(self, session: pytest.Session) -> None:
        collection, running = self._collection, set(session.items)
        for item, listed in collection.listed.items():
            listed.nodeid, listed.selected = item.nodeid, item in running
        if collection.nodeids and not collection.listed and not collection.error:
            return  # Collection was interrupted.
        manager, source_of = session.config.pluginmanager, self._observer.source
        bound = [listed for listed in collection.listed.values() if listed.requirements]
        test_modules = sorted(self._observer.test_modules)
        plugins, hooks = project_plugins(manager, source_of), product_hooks(manager, source_of)
        unbound = sorted({listed.test for listed in collection.listed.values() if not listed.requirements})
        collectors, uncollected, error = collection.collectors, collection.uncollected, collection.error
        self._journal.add(Collected(bound, collectors, uncollected, test_modules, plugins, error, hooks, unbound))

    # Running.

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_fixture_setup(
        self, fixturedef: pytest.FixtureDef[Any], request: pytest.FixtureRequest
    ) -> Generator[None, Any, Any]:
        if fixturedef.scope == "function":
            return (yield)
        # Watched even under an unbound test, since a bound one may use its value later.
        activity = self._shared.setdefault(fixturedef, Activity())
        try:
            with self._observer.watching(activity):
                value = yield
        finally:
            with self._guard:
                self._note_requested(fixturedef, request)
        with self._guard:
            if place := self._binder.place(fixturedef.func):
                self._observer.state.watch_fixture(fixturedef, (place[0], f"{FIXTURE}{place[1]}"), value)
        return value

    def _note_requested(self, fixturedef: pytest.FixtureDef[Any], request: pytest.FixtureRequest) -> None:
        if "request" in fixturedef.argnames:
            active = compat.active_fixtures(request).values()
            self._requested[fixturedef] = self._shared_behind(one for one in active if one is not fixturedef)

    def _shared_behind(self, fixtures: Iterable[pytest.FixtureDef[Any]]) -> list[pytest.FixtureDef[Any]]:
        """Those of them that are shared, and what they may have asked for."""
        shared = (one for one in fixtures if one in self._shared)
        return list(dict.fromkeys(other for one in shared for other in (one, *self._requested.get(one, ()))))

    def pytest_fixture_post_finalizer(self, fixturedef: pytest.FixtureDef[Any]) -> None:
        with self._guard:
            self._observer.state.forget_fixture(fixturedef)

    def _start_test(self, item: pytest.Item) -> None:
        listed, before = self._collection.listed.get(item), self._watched
        if not (listed and listed.requirements):
            self._watched, self._after_unwatched = None, True
            return
        if self._after_unwatched:
            self._journal.add(FilledOutsideTests(self._observer.state.fills(), at_import=False))
            self._after_unwatched = False
        self._watch_parameters(item, listed)
        watched = self._watched = Watched(item.nodeid, Activity(), Activity())
        if before and before.nodeid == watched.nodeid:
            # A plugin is trying again without having reported the first attempt.
            watched.activity, watched.attempts = before.activity, before.attempts + 1

    def _watch_parameters(self, item: pytest.Item, listed: Listed) -> None:
        """With several lists of parameters, each value serves several cases."""
        if listed.test == self._parametrised:
            return
        self._parametrised = listed.test
        self._observer.state.forget_fixture(self)
        lists = [mark.args[1:2] for mark in item.iter_markers("parametrize")]
        if len(lists) > 1 and listed.code:
            self._observer.state.watch_fixture(self, (listed.code[0], f"{FIXTURE}{listed.code[1]}"), lists)

    def observed(self, item: pytest.Item, phase: str) -> Generator[None, Any, Any]:
        """Watch one phase of a test, if it is bound."""
        __tracebackhide__ = True
        activity = watched = None
        with self._guard:
            if phase == "setup":
                self._start_test(item)
            if watched := self._watched:
                activity = watched.activity
                if phase == "teardown":
                    self._note_fixtures(item, watched)
                    activity = watched.teardown
                self._observer.begin(activity)
        self._observer.in_test = True
        try:
            return (yield)
        finally:
            self._observer.in_test = False
            with self._guard:
                if watched and activity is not None:
                    self._observer.end(activity)
                    self._after(watched, phase)

    def _after(self, watched: Watched, phase: str) -> None:
        if phase == "call":
            watched.replaced = self._observer.patches.current(watched.activity.ran)
        elif phase == "teardown":
            watched.fills = self._observer.state.fills(watched.activity.ran)
            watched.restored = self._observer.patches.restored(watched.replaced, watched.activity.ran)
            if watched.teardown == _NOTHING:
                watched.teardown = _NOTHING

    def _phase(self, item: pytest.Item, phase: str) -> Generator[None, Any, Any]:
        """The innermost wrapper sees an exception before any other can swallow it."""
        __tracebackhide__ = True
        try:
            if self._around:
                return (yield)
            return (yield from self.observed(item, phase))
        except _FAILURES as error:
            self._raised(error)
            raise

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, Any, Any]:
        __tracebackhide__ = True
        return (yield from self._phase(item, "setup"))

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, Any, Any]:
        __tracebackhide__ = True
        return (yield from self._phase(item, "call"))

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Generator[None, Any, Any]:
        __tracebackhide__ = True
        return (yield from self._phase(item, "teardown"))

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        with self._guard:
            if any(listed.requirements and listed.selected for listed in self._collection.listed.values()):
                self._observer.state.report_unwatched()

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_pyfunc_call(self) -> Generator[None, Any, Any]:
        __tracebackhide__ = True
        try:
            return (yield)
        except _FAILURES as error:
            self._raised(error)
            raise

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, Any]:
        # The innermost wrapper sees the report before any other can rewrite it.
        report = yield
        with self._guard:
            if self._watched and call.excinfo and report.failed:
                self._raised(call.excinfo.value)
                self._watched.line = self._watched.line or self._failing_line(item, call.excinfo)
            if self._watched and call.when == "teardown":
                self._journal.add(self._watched)
                self._watched = None
        return report

    def _failing_line(self, item: pytest.Item, excinfo: pytest.ExceptionInfo[BaseException]) -> int | None:
        """The outermost line of the traceback that is in the test's own file."""
        listed = self._collection.listed[item]
        path = listed.path
        if listed.code:
            path = listed.code[0]
        lines = [line for filename, line in compat.traceback_lines(excinfo) if self._observer.source(filename) == path]
        return next(iter(lines), None)

    def _raised(self, error: BaseException) -> None:
        if self._watched:
            self._watched.raised = self._watched.raised or type(error).__name__

    def _note_fixtures(self, item: pytest.Item, watched: Watched) -> None:
        used: list[pytest.FixtureDef[Any]] = []
        for name, chain in compat.fixture_chains(item):
            if (key := tuple(chain)) not in self._fixture_places:
                self._fixture_places[key] = [place for one in chain if (place := self._binder.place(one.func))]
            watched.fixtures[name] = self._fixture_places[key]
            used += chain
        for one in self._shared_behind(used):
            watched.activity.absorb(self._shared[one])


class _Around:
    """Watches each phase from outside other plugins' wrappers, which may call code for a test, as pytest-cases does.

    That takes in some of pytest's own work too, so it is used only where there are such wrappers.
    """

    def __init__(self, worker: Worker) -> None:
        self._observed = worker.observed

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, Any, Any]:
        __tracebackhide__ = True
        return (yield from self._observed(item, "setup"))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, Any, Any]:
        __tracebackhide__ = True
        return (yield from self._observed(item, "call"))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Generator[None, Any, Any]:
        __tracebackhide__ = True
        return (yield from self._observed(item, "teardown"))
