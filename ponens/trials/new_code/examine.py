"""From a change to what the gate says of its product code."""

import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass

from ponens.errors import PonensError
from ponens.logs import QUIET_SECONDS, Progress, step
from ponens.overview.facts import Facts
from ponens.overview.view import Loss, NewCode, Suspect
from ponens.redaction import Redactor
from ponens.sandbox import ProjectPytest, open_sandbox
from ponens.trace.model import Trace
from ponens.trace.store import Text
from ponens.trials.new_code import findings
from ponens.trials.new_code.change import SourceChange, read_change, texts_at
from ponens.trials.new_code.functions import NewFunction, ProductFunction, new_functions
from ponens.trials.new_code.gaming import PACKAGING_FILES, TestSide, gaming_losses, is_for_testing
from ponens.trials.new_code.prober import Prober
from ponens.trials.new_code.reach import HeadRun, Reach
from ponens.trials.new_code.suspects import find_suspects
from ponens.trials.new_code.trial import FunctionTrial, Steps, take_turns
from ponens.trials.quoting import Quoter
from ponens.trials.runner import Budget, Undecided
from ponens.workspace.configuration import read_naming
from ponens.workspace.project import is_test_side
from ponens.workspace.reading import Workspace

MOST_ADVICE_IN_ALL = 10
_WORST_FIRST = ("untested", "unchecked", "undecided", "checked")


@dataclass(frozen=True)
class Means:
    """What trials may use."""

    find_pytest: Callable[[], ProjectPytest]
    budget: Budget
    advice_seconds: float
    progress: Progress


@dataclass(frozen=True)
class Examined:
    """All that is said of a change's product code."""

    functions: Sequence[NewCode] = ()
    losses: Sequence[Loss] = ()
    suspects: Sequence[Suspect] = ()


class _Examination:
    """Without `means`, nothing is run."""

    def __init__(self, workspace: Workspace, head: Trace, facts: Facts, commit: str, means: Means | None) -> None:
        self._workspace = workspace
        self._store = head.store
        self._run = HeadRun(head, facts)
        self._commit = commit
        self._means = means
        self._redactor = Redactor(os.environ)
        self._equal_to_anything: set[str] = set()

    def _is_test_side(self, path: str) -> bool:
        return path in self._run.test_code or is_test_side(path, self._workspace.bindings.test_paths)

    def _unknown_files(self) -> list[str]:
        """The test files that may hold tests of which the trace says nothing."""
        if self._run.has_every_test():
            return []
        naming = read_naming(self._workspace.project.files, self._workspace.inputs.read)
        # The others were only read, as an example is that a test copies. Their conftest.py may not even load.
        return [path for path in self._run.test_code if path in self._run.imported and naming.is_test_file(path)]

    def _work(self, steps: Steps, doing: str, means: Means, deadline: float = float("inf")) -> None:
        speak_at = time.monotonic() + QUIET_SECONDS
        with step(doing):
            while time.monotonic() < deadline and not next(steps, True):
                if time.monotonic() > speak_at:
                    speak_at = float("inf")
                    means.progress(f"new code: {doing}")

    def _try(
        self, tried: Sequence[NewFunction], reaches: Mapping[ProductFunction, Reach], unknown: list[str], means: Means
    ) -> list[NewCode]:
        project, run = self._workspace.project, self._run
        cases = (case for new in tried for case in reaches[new.function].cases)
        files = project.files.intersection([*unknown, *(case.partition("::")[0] for case in cases)])
        if not files:
            raise Undecided("the files of its tests are gone")
        means.budget.at_most(0)
        with ExitStack() as stack:
            sandbox = stack.enter_context(open_sandbox(project, None, means.find_pytest()))
            with step("collecting the tests of the new code"):
                prober = Prober(sandbox, tried, run.suite(files), self._is_test_side, means.budget, stack)
            known = run.known_cases
            others = [case for path in unknown for case in prober.collection.cases.get(path, ()) if case not in known]
            trials = [FunctionTrial(prober, one, reaches[one.function], others) for one in prober.functions]
            stopped = None
            try:
                self._work(take_turns(trial.settle() for trial in trials), "trying the new functions", means)
            except Undecided as reason:
                stopped = str(reason)
            with suppress(Undecided):
                deadline = time.monotonic() + means.advice_seconds
                self._work(take_turns(trial.advise(deadline) for trial in trials), "trying mutants", means, deadline)
        self._equal_to_anything = prober.equal_to_anything
        quoter, found = Quoter(self._redactor, prober.collection.messages), []
        broken = next(
            (f"{path} cannot be collected in a copy of the project" for path in prober.collection.errors), None
        )
        for evidence in (trial.evidence for trial in trials):
            reach, doubt = reaches[evidence.probed.function], run.doubt()
            if unknown:
                doubt = doubt or broken
            if not evidence.is_finished:
                doubt = stopped
            has_run = bool(reach.ran) and (reach.is_own_unit or not evidence.is_loaded)
            found.append(findings.finding_of(evidence, has_run, doubt, quoter))
        return found

    def _states(self, functions: Sequence[NewFunction], change: SourceChange) -> Iterator[NewCode]:
        reaches = self._run.reaches([new.function for new in functions], change)
        unknown, doubt, tried = self._unknown_files(), self._run.doubt(), []
        for new in functions:
            reach = reaches[new.function]
            if reach.ran or ((reach.cases or unknown) and not doubt):
                tried.append(new)
            elif doubt:
                yield findings.undecided(new.function, doubt)
            else:
                yield findings.never_run(new.function)
        if not tried:
            return
        reason = "this gate runs no trials"
        try:
            if self._means:
                yield from self._try(tried, reaches, unknown, self._means)
                return
        except Undecided as trouble:
            reason = str(trouble)
        except PonensError as error:
            reason = error.message
        yield from (findings.undecided(new.function, reason) for new in tried)

    def _for_the_report(self, found: list[NewCode]) -> list[NewCode]:
        found.sort(key=lambda one: (_WORST_FIRST.index(one["state"]), one["file"], one["line"]))
        room = MOST_ADVICE_IN_ALL
        for one in found:
            one["witness"] = self._redactor.message(one["witness"], 500)
            if advice := one.pop("advice", [])[:room]:
                room -= len(advice)
                whole = self._redactor.whole
                one["advice"] = [
                    {**each, "before": whole(each["before"]), "after": whole(each["after"])} for each in advice
                ]
        return found

    def _losses(self, change: SourceChange) -> list[Loss]:
        project, run = self._workspace.project, self._run
        tests = TestSide(project.files, self._is_test_side, run.data_files, run.modules)
        losses = gaming_losses(change, tests, self._equal_to_anything, self._redactor)
        if losses and is_for_testing(texts_at(project, self._commit, PACKAGING_FILES).values()):
            return []
        return losses

    def _functions_and_suspects(self, change: SourceChange) -> tuple[list[NewCode], list[Suspect]]:
        # With no older side to compare, every function of a file would seem new.
        comparable = {path: module for path, module in change.after.items() if path not in change.unreadable}
        functions = new_functions(change.before, comparable)
        found = [findings.unparsed(path, at_base=path in change.after) for path in change.unreadable]
        if functions:
            found += self._states(functions, change)
        tests = {path: self._store.get(name, Text).text for path, name in self._run.test_code.items()}
        return found, find_suspects(change, functions, tests, self._redactor)

    def examine(self) -> Examined:
        change = read_change(self._workspace, self._commit, self._is_test_side, self._run.imported)
        try:
            found, suspects = self._functions_and_suspects(change)
        except RecursionError:
            found = [findings.whole_file(path, "the change nests an expression too deeply") for path in change.after]
            suspects = []
        return Examined(self._for_the_report(found), self._losses(change), suspects)


def examine_new_code(workspace: Workspace, head: Trace, facts: Facts, commit: str, means: Means | None) -> Examined:
    return _Examination(workspace, head, facts, commit, means).examine()
