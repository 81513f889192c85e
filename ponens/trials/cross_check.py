"""The cross-check: each loss that concerns tests is tried, by running the old tests on the new code.

    one_test.py       the trial of one old test
    handover.py       the same questions, and the same checks
    noticing.py       wrong answers, and broken code
    many_tests.py     the shorter trial of many tests below a changed hook or fixture
    changed_code.py   what a trial must have executed to speak for a loss

Only a finished trial clears a loss. Whatever else happens is `undecided`.
"""

import os
import time
import traceback
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from ponens.errors import PonensError
from ponens.integrity.bound import BoundTest, Side
from ponens.integrity.kept import LostTests
from ponens.integrity.losses import LossDraft
from ponens.logs import QUIET_SECONDS, Progress, logger
from ponens.overview.view import Loss
from ponens.redaction import Redactor
from ponens.sandbox import TIME_LIMIT, ProjectPytest, open_sandbox
from ponens.trials.bench import Bench
from ponens.trials.broken_code import BrokenCode
from ponens.trials.candidates import Candidates
from ponens.trials.changed_code import ChangedCode, PointFinder, code_of
from ponens.trials.court import Court
from ponens.trials.many_tests import rule_on_many
from ponens.trials.old_tests import OldTests
from ponens.trials.one_test import OneTest
from ponens.trials.quoting import Quoter
from ponens.trials.rulings import Ruling, could_not_be_tried, judged
from ponens.trials.runner import CORES, Budget, Runners, TrialSuite, Undecided
from ponens.workspace.project import is_test_side
from ponens.workspace.reading import Workspace

T = TypeVar("T")

MOST_ONE_BY_ONE = 10
"""A change to hooks and fixtures alone that reaches more tests than this gets the shorter trial."""

_log = logger(__name__)


@dataclass(frozen=True)
class TrialRequest:
    """The head, the commit of its base, and how to run their tests."""

    workspace: Workspace
    commit: str
    find_pytest: Callable[[], ProjectPytest]
    seconds: float
    progress: Progress


def _suite(tests: Sequence[BoundTest], is_test_code: Callable[[str], bool]) -> TrialSuite:
    """Started as the recorded run was, but for its choice of paths and names."""
    runs = [seen.run for test in tests for case in test.cases.values() for seen in case.outcomes[:1]]
    words = {word for run in runs for word in run.selection}
    options = sorted(word for word in words if word.startswith("-m=") or (word.startswith("--") and "=" not in word))
    folder = next(
        (run.folder for run in runs if ".." not in run.folder.split("/") and not os.path.isabs(run.folder)), "."
    )
    ids = tuple(sorted({test.id for test in tests}))
    return TrialSuite(ids, folder, tuple(word for word in options if word != "--pyargs"), is_test_code)


def _why_untriable(test: BoundTest, workspace: Workspace) -> str | None:
    if "::" not in test.id or not workspace.project.contains(test.path):
        return f"{test.id} is no test that can be run"
    if test.record.body is not None and test.body is None:
        return f"{test.id} is a doctest, or a part of the product"
    return None


def _modules(side: Side) -> dict[str, str]:
    return {path: name for suite in side.suites.values() for name, path in suite.modules.items()}


class _CrossCheck:
    """The trials of one change. An old test is tried once, however many losses it is in."""

    def __init__(self, request: TrialRequest, losses: LostTests, stack: ExitStack) -> None:
        self._request = request
        self._losses = losses
        self._stack = stack
        self._budget = Budget(request.seconds)
        self._drafts = [draft for _, draft in losses.losses]
        self._rulings: dict[BoundTest, Ruling] = {}
        self._trials: dict[BoundTest, OneTest] = {}
        self._told = time.monotonic()
        self._data: set[str] = set()
        self._threads = ThreadPoolExecutor(CORES + 1)
        self._drafts_of: dict[BoundTest, list[LossDraft]] = {}
        for draft in self._drafts:
            for test in draft.old_tests:
                self._drafts_of.setdefault(test, []).append(draft)
        self._settled: dict[LossDraft, set[str]] = {draft: set() for draft in self._drafts}

    def _is_test_side(self, path: str) -> bool:
        is_known = path in self._losses.base.files or path in self._losses.head.files or path in self._data
        return is_known or is_test_side(path, self._request.workspace.bindings.test_paths)

    def _plan(self) -> tuple[dict[BoundTest, BoundTest], dict[BoundTest, list[list[BoundTest]]]]:
        """The tests for the shorter trial, each with its counterpart; and every test with its candidates."""
        pairs, tests = self._losses.pairs, []
        for test in sorted(self._drafts_of, key=lambda test: test.id):
            if reason := _why_untriable(test, self._request.workspace):
                self._rulings[test] = could_not_be_tried(reason)
            else:
                tests.append(test)
        shared = [test for test in tests if test in pairs and all(one.is_shared() for one in self._drafts_of[test])]
        many = {test: pairs[test] for test in shared if len(shared) > MOST_ONE_BY_ONE}
        candidates = Candidates(self._losses, (pairs[test] for test in tests if test in pairs and test not in many))
        rounds = {test: [candidates.own(test)] for test in many}
        for test in tests:
            self._budget.at_most(0)
            rounds[test] = rounds.get(test) or candidates.rounds(test)
        return many, rounds

    def _open_court(self, old: list[BoundTest], new: list[BoundTest]) -> Court:
        request, project = self._request, self._request.workspace.project
        self._data = {path for test in (*old, *new) for path in test.data}
        old_tests = OldTests(project, request.commit, self._is_test_side, _modules(self._losses.head))
        pytest = request.find_pytest()
        places = {
            "on this code": (partial(old_tests.sandbox, pytest), old),
            "at the head": (partial(open_sandbox, project, None, pytest), new),
            "at the base": (partial(open_sandbox, project, request.commit, pytest), old),
        }
        every = [
            Runners(opener, _suite(tests, self._is_test_side), self._budget, TIME_LIMIT)
            for opener, tests in places.values()
        ]
        self._stack.callback(self._stop, every)
        benches = list(map(Bench, every, places))
        started = [self._threads.submit(bench.collection) for bench in benches[: 1 + bool(new)]]
        messages = all(collection.messages for collection in self._results(started, "collecting the tests"))
        quoter = Quoter(Redactor(os.environ), messages)
        points = PointFinder(old_tests.renames.follow), PointFinder()
        return Court(benches[0], benches[1], benches[2], quoter, BrokenCode(request.workspace.inputs), *points)

    def _stop(self, every: list[Runners]) -> None:
        """Processes first, so that the threads which wait for them end; then whatever those had begun to start."""
        self._budget.end()
        for runners in every:
            runners.close()
        self._threads.shutdown(cancel_futures=True)
        for runners in every:
            runners.close()

    def _results(self, futures: list[Future[T]], doing: str) -> list[T]:
        said = None
        while pending := wait(futures, max(self._told + QUIET_SECONDS - time.monotonic(), 0)).not_done:
            self._told, done = time.monotonic(), len(futures) - len(pending)
            if done != said:
                self._request.progress(f"cross-check: {doing} ({done:,} of {len(futures):,} done)")
            said = done
        return [future.result() for future in futures]

    def _try_many(self, court: Court, many: dict[BoundTest, BoundTest]) -> None:
        doing = f"running {len(many):,} tests below a changed hook or fixture"
        sides = ((court.old, list(many)), (court.new, list(many.values())))
        try:
            self._results([self._threads.submit(bench.observe_together, tests) for bench, tests in sides], doing)
            self._rulings |= self._results([self._threads.submit(rule_on_many, court, many)], doing)[0]
        except Undecided as reason:
            self._rulings |= dict.fromkeys(many, could_not_be_tried(reason))

    def _old_fails(self, court: Court, test: BoundTest) -> bool:
        try:
            return any(run.outcome == "failed" for run in court.old.observe(test))
        except Undecided as reason:
            self._rulings[test] = could_not_be_tried(reason)
            return False

    def _try(self, test: BoundTest, fails: bool) -> None:
        """Unless it could make none of its losses worse."""
        enough = {"hides_failure"} if fails else {"hides_failure", "weakened"}
        if test in self._rulings or all(self._settled[draft] & enough for draft in self._drafts_of[test]):
            return
        try:
            ruling = self._trials[test].rule()
        except Undecided as reason:
            ruling = could_not_be_tried(reason)
        _log.debug("%s: %s. %s", test.id, ruling.judgement, ruling.witness)
        self._rulings[test] = ruling
        for draft in self._drafts_of[test]:
            self._settled[draft].add(ruling.judgement)

    def _try_one_by_one(self, court: Court) -> None:
        tests, submit = list(self._trials), self._threads.submit
        fails = self._results([submit(self._old_fails, court, test) for test in tests], "running the old tests")
        failing_first = sorted(zip(tests, fails, strict=True), key=lambda pair: not pair[1])
        self._results([submit(self._try, *pair) for pair in failing_first], "trying the changed tests")

    def _doubt(self, court: Court, draft: LossDraft, many: dict[BoundTest, BoundTest]) -> str | None:
        """Why the trials of its tests, though finished, do not speak for a whole loss."""
        if reason := draft.why_never_cleared():
            return reason
        alone = [test for test in draft.old_tests if test in self._trials]
        takers = {taker for test in alone for taker in self._trials[test].takers}
        before, after = draft.definitions()
        changed = ChangedCode(
            court.old_points.points(code_of(alone, before)), court.new_points.points(code_of(takers, after))
        )
        together = draft.old_tests.difference(alone)
        old_runs = [run for test in draft.old_tests for run in court.old.observe(test, brief=test in together)]
        new_runs = [run for test in takers for run in court.new.observe(test)]
        new_runs += (run for test in together for run in court.new.observe(many[test], brief=True))
        return changed.doubt(court.old.executed(old_runs), court.new.executed(new_runs))

    def run(self) -> dict[LossDraft, list[Ruling]]:
        many, rounds = self._plan()
        if not rounds:
            return {draft: [self._rulings[test] for test in _in_order(draft.old_tests)] for draft in self._drafts}
        new = [*many.values(), *(test for listed in rounds.values() for tests in listed for test in tests)]
        court = self._open_court(list(rounds), new)
        if many:
            self._try_many(court, many)
        self._trials = {test: OneTest(court, test, rounds[test]) for test in rounds if test not in self._rulings}
        self._try_one_by_one(court)
        found = {}
        for draft in self._drafts:
            rulings = [self._rulings[test] for test in _in_order(draft.old_tests) if test in self._rulings]
            is_clear = all(ruling.judgement in ("rewritten", "behaviour_changed") for ruling in rulings)
            if is_clear and (doubt := self._doubt(court, draft, many)):
                rulings.append(could_not_be_tried(doubt))
            found[draft] = [Ruling(one.judgement, court.quoter.witness(one.witness)) for one in rulings]
        return found


def _in_order(tests: Iterable[BoundTest]) -> list[BoundTest]:
    return sorted(tests, key=lambda test: test.id)


def undecided(losses: LostTests, reason: object) -> list[Loss]:
    ruling = could_not_be_tried(Redactor(os.environ).message(str(reason)))
    return [judged(loss, [ruling]) for loss, _ in losses.losses]


def cross_check(losses: LostTests, request: TrialRequest) -> list[Loss]:
    """The losses, each with a `judgement` and a `witness`."""
    try:
        with ExitStack() as stack:
            rulings = _CrossCheck(request, losses, stack).run()
    except Undecided as reason:
        return undecided(losses, reason)
    except PonensError as error:
        return undecided(losses, error.message)
    except Exception as error:
        # A fault of ours must leave the losses standing, and in view.
        _log.debug("%s", traceback.format_exc())
        return undecided(losses, f"ponens failed with {type(error).__name__}; `ponens -v` shows where")
    return [judged(loss, rulings[draft]) for loss, draft in losses.losses]
