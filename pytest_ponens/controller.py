"""The hooks of the one process that writes the trace."""

import math
import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import msgspec
import pytest

from ponens.bindings.model import TEST_SUITE, Requirement, implicit_requirement
from ponens.bindings.recorder import Recorder, new_run
from ponens.errors import PonensError
from ponens.files import gc_paused, locked, relative_path
from ponens.gate.findings import examine
from ponens.gate.request import Rules
from ponens.gate.verdict import decide
from ponens.gate.waivers import read_waivers
from ponens.logs import step
from ponens.overview.evidence import recorded_requirements
from ponens.overview.view import GateReport
from ponens.redaction import Redactor
from ponens.render.commands import Given
from ponens.render.text import run_summary
from ponens.trace.compact import drop_history
from ponens.trace.model import Trace
from ponens.trace.storage import open_or_create, seconds_now
from ponens.trace.store import Definitions, Run, Unfinished
from ponens.workspace.inputs import Inputs
from ponens.workspace.interpreters import note_interpreter
from ponens.workspace.reading import Workspace
from ponens.workspace.uncommitted import is_dirty
from pytest_ponens.guard import Guard
from pytest_ponens.journal import Collected, Journal
from pytest_ponens.markers import MARKERS
from pytest_ponens.observe.observer import Observer
from pytest_ponens.record.account import Account
from pytest_ponens.record.cases import CaseMaker
from pytest_ponens.record.configuration import plugin_marks, settings_of
from pytest_ponens.record.dependencies import CaseDependencies
from pytest_ponens.record.earlier import Earlier
from pytest_ponens.record.mark import StartMark
from pytest_ponens.record.outcomes import Tally
from pytest_ponens.record.results import Results
from pytest_ponens.record.selection import installed_digest, read_selection
from pytest_ponens.record.unbound import store_unbound
from pytest_ponens.settings import Settings

_ACTION = "run pytest"
_CALLED_OFF = (pytest.ExitCode.OK, pytest.ExitCode.INTERRUPTED, pytest.ExitCode.NO_TESTS_COLLECTED)


def _about_the_project(run: Run) -> object:
    """What a run adds to the trace besides its results."""
    return run.requirements, run.waivers, run.suite, run.unbound


class Controller:
    """Tallies the reports as they arrive. When the session ends it writes the trace and runs the gate."""

    def __init__(
        self, config: pytest.Config, settings: Settings, journal: Journal, observer: Observer, guard: Guard
    ) -> None:
        self._guard = guard
        self._config = config
        self._settings = settings
        self._journal = journal
        self._observer = observer
        self._project = settings.workspace.project
        self._environment = dict(os.environ)
        self._selection = read_selection(config, self._project)
        self._installed = installed_digest()
        self._tallies: dict[str, Tally] = defaultdict(Tally)
        self._report: GateReport | None = None
        self._error: str | None = None
        arguments = tuple(map(Redactor(self._environment).whole, self._selection.arguments))
        run = Unfinished(os.urandom(8).hex(), settings.time, settings.label, arguments, self._selection.folder)
        self._mark = StartMark(settings.trace, run, is_whole=not self._selection.narrowed)
        config.add_cleanup(self._mark.release)
        # This also tells of a damaged trace now, which is better than after the tests.
        with gc_paused():
            self._mark.place()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        with self._guard:
            self._tallies[report.nodeid].add(report)

    def _cache(self) -> Path | None:
        cache: pytest.Cache | None = getattr(self._config, "cache", None)
        if not cache:
            return None
        try:
            return cache.mkdir("ponens")
        except OSError:
            return None

    def _requirements(self, collected: Collected, recorded: Iterable[str] = ()) -> list[Requirement]:
        """`recorded` are the implicit ones that the trace holds."""
        bindings = self._settings.workspace.bindings
        if bindings.is_listed:
            return list(bindings.requirements)
        names = {TEST_SUITE, *(name for item in collected.items for name in item.requirements)}
        if self._selection.narrowed or collected.uncollected:
            names.update(recorded)
        names -= {requirement.id for requirement in bindings.requirements}
        return [*bindings.requirements, *map(implicit_requirement, sorted(names, key=lambda n: (n != TEST_SUITE, n)))]

    def _draft(self, account: Account, collected: Collected, inputs: Inputs, redactor: Redactor) -> CaseMaker:
        """This takes most of the time and memory, and needs neither the trace nor its lock."""
        settings = self._settings
        configuration = [self._project.relative(path) for path in (self._config.rootpath, self._config.inipath) if path]
        test_paths = settings.workspace.bindings.test_paths
        dependencies = CaseDependencies(
            account, collected, inputs, test_paths, configuration, settings.started, self._mark.files
        )
        product = {name: path for name, path in account.modules.items() if not dependencies.test_side(path)}
        start, path = self._config.invocation_params.dir, self._environment.get("PYTHONPATH", "")
        note_interpreter(self._project, self._installed, start, path, product)
        requirements = {requirement.id: requirement for requirement in self._requirements(collected)}
        maker = CaseMaker(dependencies, collected, requirements, redactor, settings.messages)
        maker.draft(self._tallies)
        return maker

    def _record(self, trace: Trace, maker: CaseMaker, collected: Collected, redactor: Redactor) -> bool:
        """Add this run to the trace's dictionary. False if it has no news, and then nothing refers to its objects."""
        settings, selection, store, inputs = self._settings, self._selection, trace.store, maker.dependencies.inputs
        implicit = (name for name, known in recorded_requirements(trace).items() if known.implicit)
        requirements = self._requirements(collected, implicit)
        earlier = Earlier(trace, settings, inputs)
        definitions = tuple(store.put(requirement.definition()) for requirement in requirements)
        run = new_run(
            self._project.commit(),
            f"pytest {pytest.__version__}",
            label=settings.label,
            selection=tuple(map(redactor.whole, selection.arguments)),
            folder=selection.folder,
            narrowed=selection.narrowed,
            installed=self._installed,
            waivers=tuple(sorted(waiver.id for waiver in read_waivers(self._project.root))),
            requirements=store.put(Definitions(definitions, tuple(r.id for r in requirements if r.implicit))),
            suite=maker.suite(
                store, settings_of(self._config), plugin_marks(self._config), self._config.stash[MARKERS]
            ),
            id=self._mark.run.id,
            seconds=max(math.ceil(seconds_now() - settings.started), 1),
            dirty=is_dirty(settings.workspace, maker.dependencies.files.inputs(), settings.trace),
            unbound=store_unbound(store, settings.label, collected, selection),
        )
        run = msgspec.structs.replace(run, time=settings.time)
        cases = maker.store(store, store.put(run))
        recorder = Recorder(trace, "Test", _ACTION)
        results = Results(recorder, earlier, inputs, run, selection, collected, cases, maker.quote)
        for requirement in requirements:
            results.record(requirement)
        recorder.retire_others(requirements)
        others = [name for name in store.runs if store.get(name, Run).label != run.label]
        before = [_about_the_project(old) for old in store.latest_runs() if old.label == run.label]
        if not recorder.changed and before == [_about_the_project(run)]:
            return False
        store.set_runs([*others, store.put(run)])
        return True

    def _finish(self, account: Account, collected: Collected) -> GateReport:
        settings = self._settings
        inputs = Inputs(self._project, self._cache())
        redactor = Redactor(self._environment, os.environ)
        with step("computing dependencies"):
            maker = self._draft(account, collected, inputs, redactor)
        with locked(settings.trace), step("writing the trace"):
            trace = open_or_create(settings.trace)
            changed = self._record(trace, maker, collected, redactor)
            del maker
            if changed:
                trace.refresh()
                drop_history(trace, _ACTION)
                self._mark.save(trace)
            else:
                self._mark.withdraw(trace, finished=True)
        with step("running the gate"):
            return decide(examine(Workspace(self._project, settings.workspace.bindings, inputs), trace), Rules())

    def _conclude(self, status: int) -> None:
        with step("reading the journal"):
            account = Account(self._journal.read())
        collected = account.collected
        if account.bug:
            self._error = account.bug
        elif collected and collected.error:
            self._error = collected.error
        elif collected and status != pytest.ExitCode.USAGE_ERROR:
            self._report = self._finish(account, collected)
        elif status == pytest.ExitCode.USAGE_ERROR or (status in _CALLED_OFF and not self._tallies):
            with locked(self._settings.trace):
                self._mark.withdraw(open_or_create(self._settings.trace), finished=False)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        with self._guard:
            self._observer.finish()
            try:
                with gc_paused():
                    self._conclude(session.exitstatus)
            except (PonensError, OSError, msgspec.DecodeError) as error:
                self._error = f"ponens: {error}"
        self._error = self._guard.failure or self._error
        if self._settings.refresh and self._report and session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
            session.exitstatus = pytest.ExitCode.OK
        blocked = self._settings.gate and not (self._report and self._report["verdict"]["state"] == "pass")
        if self._error:
            session.exitstatus = pytest.ExitCode.USAGE_ERROR
        elif blocked and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        is_uneventful = self._report and not (self._error or self._guard.failure or self._settings.warning)
        if is_uneventful and not self._config.getini("ponens_summary"):
            return
        terminalreporter.section("ponens")
        if self._settings.warning:
            terminalreporter.line(f"warning: {self._settings.warning}", yellow=True)
        with self._guard:
            self._summarise(terminalreporter)
        if error := self._error or self._guard.failure:
            terminalreporter.line(error, red=True)
            if self._mark.is_placed:
                terminalreporter.line("This run was not recorded, so the gate blocks until one is.")
            elif not self._mark.is_saved:
                terminalreporter.line("The trace is as it was.")

    def _summarise(self, terminalreporter: "pytest.TerminalReporter") -> None:
        if self._error:
            return
        if self._report is None and self._mark.is_placed:
            terminalreporter.line("This run did not finish, so the gate blocks until one does.")
        elif self._report is None:
            terminalreporter.line("Nothing was collected, so the trace is as it was.")
        else:
            shown = relative_path(self._settings.trace, self._config.invocation_params.dir)
            trace: Path | str = shown
            if shown.startswith(".."):
                trace = self._settings.trace
            given = Given([trace], self._config.getoption("ponens_file"))
            terminalreporter.line(run_summary(self._report, colour=terminalreporter.hasmarkup, given=given))
            terminalreporter.line(f"Record: {trace}")
