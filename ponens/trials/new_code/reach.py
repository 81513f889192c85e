"""Which of the head's cases could bear on a function, going by its trace."""

import ast
import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from ponens.overview.evidence import recorded_requirements
from ponens.overview.facts import Facts
from ponens.source.outline import WHOLE
from ponens.source.spelling import Function, callee, first_line, parse
from ponens.source.symbols import definitions
from ponens.source.uses import sounds_like_a_cache
from ponens.trace.model import Trace
from ponens.trace.store import Case, Dependencies, File, Slice, Suite, Test, Unit
from ponens.trials.new_code.change import SourceChange
from ponens.trials.new_code.functions import ProductFunction
from ponens.trials.runner import TrialSuite


@dataclass(frozen=True)
class Reach:
    """The passing cases that bear on one function, the likeliest to check it first."""

    ran: Sequence[str]
    others: Sequence[str]
    """Those that depend on it and were not seen to run it: an import or a cache may have done so for them."""
    unobserved: Sequence[str]
    """Those that started a process which the run could not follow."""
    is_own_unit: bool
    """The trace tells it apart from the functions around it and from its namesakes."""
    written: Collection[str]
    """The cases of the tests that the change wrote, whether or not they bear on it."""

    @property
    def cases(self) -> list[str]:
        return [*self.ran, *self.unobserved, *self.others]


def _unit(function: ProductFunction) -> Unit:
    """The trace knows a nested function as a part of the outermost."""
    around = (one.symbol for one in function.module.functions if function.symbol.startswith(f"{one.symbol}."))
    return function.path, min(around, key=len, default=function.symbol)


def _is_own_unit(function: ProductFunction) -> bool:
    namesakes = sum(one.symbol == function.symbol for one in function.module.functions)
    inner = (node for statement in function.node.body for node in ast.walk(statement))
    has_inner = any(isinstance(node, Function | ast.Lambda) for node in inner)
    return _unit(function)[1] == function.symbol and namesakes == 1 and not has_inner


def is_cached(function: ProductFunction) -> bool:
    return any(sounds_like_a_cache(name) for one in function.node.decorator_list for name in callee(one))


def _changed_tests(change: SourceChange) -> Iterator[Unit]:
    for path, text in change.tests_after.items():
        old, lines = set(change.tests_before.get(path, "").split("\n")), text.split("\n")
        for name, node in definitions(parse(text) or ast.Module([], [])):
            if isinstance(node, Function) and not old.issuperset(lines[first_line(node) - 1 : node.end_lineno]):
                yield path, name


class HeadRun:
    """What the head's trace says of its tests."""

    def __init__(self, trace: Trace, facts: Facts) -> None:
        self._trace = trace
        self._store = trace.store
        self._facts = facts
        self._runs = trace.store.latest_runs()
        suites = [trace.store.get(run.suite, Suite) for run in self._runs if run.suite]
        self.test_code = {path: name for suite in suites for path, name in suite.texts.items()}
        """The name of each file's Text."""
        self.modules = {name: path for suite in suites for name, path in suite.modules.items()}
        self.imported = set(self.modules.values())

    @cached_property
    def _cases(self) -> list[Case]:
        stamps = {stamp.cases: stamp for _, stamp in self._trace.current}
        return list(dict.fromkeys(case for stamp in stamps.values() for case in self._store.cases(stamp)))

    @cached_property
    def _passed(self) -> list[Case]:
        return [case for case in self._cases if case.outcome == "passed"]

    @property
    def known_cases(self) -> set[str]:
        return {case.id for case in self._cases}

    def data_files(self) -> set[str]:
        """The test side's files that were read while a test ran."""
        return {path for name in {case.test for case in self._cases} for path in self._store.get(name, Test).data}

    def has_every_test(self) -> bool:
        """With a requirements file, the trace holds only the tests that are bound."""
        return any("*" in requirement.tests for requirement in recorded_requirements(self._trace).values())

    def doubt(self) -> str | None:
        """Why a test that the trace does not point to might still run new code."""
        if not self.test_code:
            return "the trace holds no run of pytest"
        if self._facts.unfinished:
            return "a run of pytest did not finish"
        if any(self._facts.change(case.dependencies) for case in self._passed):
            return "the trace is out of date; record it again"
        return None

    def suite(self, files: Collection[str]) -> TrialSuite:
        """Started as the recorded run was, but for its paths. Where runs chose differently, none's choice is kept."""
        chosen = [{word for word in run.selection if word.startswith("-")} for run in self._runs]
        switches = {word for words in chosen for word in words if word.startswith("--doctest") or "=" not in word}
        options = sorted((switches | set.intersection(*chosen)) - {"--pyargs"})
        inside = (run.folder for run in self._runs if ".." not in run.folder.split("/"))
        folder = next((folder for folder in inside if not os.path.isabs(folder)), ".")
        return TrialSuite(tuple(sorted(files)), folder, tuple(options))

    def _cases_with(self, wanted: set[Unit], only_ran: bool) -> dict[Unit, list[Case]]:
        store, paths = self._store, {path for path, _ in wanted}
        held: dict[str, set[Unit]] = {}

        def units(name: str) -> set[Unit]:
            if name not in held:
                stored, held[name] = store.get(name, Dependencies), set()
                for part in (store.get(one, Slice) for one in stored.slices):
                    if (path := store.get(part.file, File).path) in paths:
                        held[name] |= wanted.intersection((path, key) for key in store.keys(part, only_ran=only_ran))
                if not only_ran:
                    held[name].update(*map(units, stored.includes))
            return held[name]

        found: dict[Unit, list[Case]] = defaultdict(list)
        for case in self._passed:
            for unit in set().union(*map(units, case.dependencies)):
                found[unit].append(case)
        return found

    def _likeliest_first(self, cases: Sequence[Case], function: ProductFunction, written: set[str]) -> list[str]:
        """Tests that the change wrote, then those named for the function; and one case of each before a second."""
        words = [word.strip("_").lower() for word in function.symbol.split(".")]
        words += (words[-1], *words[-1].split("_"), function.path.rpartition("/")[2].removesuffix(".py").strip("_"))
        turns: Counter[str] = Counter()
        ranks = {}
        for case in cases:
            turns[case.test] += 1
            name = case.id.partition("[")[0].lower()
            named = sum(len(word) for word in words if word in name)
            ranks[case.id] = (case.id not in written, turns[case.test], -named, case.id)
        return sorted(ranks, key=ranks.__getitem__)

    def reaches(self, functions: Sequence[ProductFunction], change: SourceChange) -> Mapping[ProductFunction, Reach]:
        units = {function: _unit(function) for function in functions}
        wanted = {*units.values(), *((function.path, WHOLE) for function in functions)}
        ran, used = (self._cases_with(wanted, only_ran) for only_ran in (True, False))
        blind = [case for case in self._passed if case.unobserved]
        changed = set(_changed_tests(change))
        written = {case.id for case in self._passed if self._store.get(case.test, Test).body in changed}
        found = {}
        for function, unit in units.items():
            listed: set[str] = set()
            groups = []
            for cases in (ran[unit], blind, [*used[unit], *used[function.path, WHOLE]]):
                groups.append(self._likeliest_first([one for one in cases if one.id not in listed], function, written))
                listed.update(groups[-1])
            found[function] = Reach(groups[0], groups[2], groups[1], _is_own_unit(function), written)
        return found
