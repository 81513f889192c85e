"""Making the stored record of each bound case."""

import re
import sys
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial, reduce

from ponens.bindings.model import Requirement
from ponens.bindings.wording import unquoted, wording
from ponens.dependencies.bits import Bits, Masks, without
from ponens.dependencies.inputs import BYTES
from ponens.dependencies.writer import DependencyWriter
from ponens.redaction import Redactor
from ponens.source.changers import state_changers
from ponens.trace.store import EXAMPLES, Case, Outcome, Store, Suite, Test, Text, Unit
from pytest_ponens.journal import Activity, Collected, Listed, Watched
from pytest_ponens.observe.children import SUBPROCESS
from pytest_ponens.record.culprits import Culprits
from pytest_ponens.record.dependencies import CaseDependencies, conftests_above
from pytest_ponens.record.outcomes import CaseEnding, Cause, Tally

MAX_DATA_TEXT = 8192


def _stem(path: str) -> str:
    return path.rpartition("/")[2].removesuffix(".py")


@dataclass(slots=True)
class _Draft:
    """A case whose dependencies are still bits. None can be stored until those of every case are known."""

    item: Listed
    outcome: Outcome
    message: str
    attempts: int = 1
    watched: Watched | None = None
    shared: tuple[Bits, ...] = ()
    used: Bits | None = None
    ran: Masks | None = None
    blind: str | None = None
    reached: tuple[Unit, ...] = ()
    cause: Cause | None = None
    fallback: tuple[Bits, ...] = ()
    """What it also depends on because some of its run could not be observed."""
    remembered: tuple[Unit, ...] = ()
    """The files that were read, perhaps for an earlier test, to fill the state that it used."""

    @property
    def masks(self) -> list[Bits]:
        return [*self.shared, self.used or 0]


class CaseMaker:
    """Joins each bound item's reports with what was observed of it, and stores its test and its dependencies."""

    def __init__(
        self,
        dependencies: CaseDependencies,
        collected: Collected,
        requirements: Mapping[str, Requirement],
        redactor: Redactor,
        messages: bool,
    ) -> None:
        self.dependencies = dependencies
        self._inputs = dependencies.inputs
        self._collected = collected
        self._requirements = requirements
        self._redactor = redactor
        self._messages = messages
        self._by_test: dict[str, list[_Draft]] = defaultdict(list)
        self._texts: dict[str, str] = {}
        self._symbols = {
            name: {(row.file, row.symbol) for row in one.rows if row.symbol} for name, one in requirements.items()
        }
        self._culprits = Culprits(dependencies, redactor)

    def quote(self, message: str) -> str | None:
        """Text from the tests, as far as it may be stored."""
        if not self._messages:
            return None
        return self._redactor.message(message) or None

    def _never_ran(self, item: Listed, watched: Watched) -> bool:
        """Whether the test has a function of its own, which would have been seen to run and was not."""
        dependencies = self.dependencies
        body = dependencies.body(item)
        if not body or item.examples is not None or watched.activity.blind:
            return False
        if not dependencies.graph.part(*body).is_function:
            if not item.code:
                return False
            body = dependencies.unit(item.code)
        path = body[0]
        return not any(dependencies.unit((path, line)) == body for line in watched.activity.ran.get(path, ()))

    def _doubt(self, draft: _Draft) -> CaseEnding | None:
        """Why a pass establishes nothing."""
        dependencies, watched = self.dependencies, draft.watched
        if watched is None:
            return CaseEnding("unverified", "its run was not observed")
        if sys.flags.optimize:
            return CaseEnding("unverified", "assertions are switched off (-O or PYTHONOPTIMIZE)")
        for path, doubt in dependencies.files.doubts.items():
            if any(dependencies.closures.touches(bits, path) for bits in draft.masks):
                return doubt
        if self._never_ran(draft.item, watched):
            return CaseEnding("unverified", "its own function never ran")
        return None

    def _add_observed(self, draft: _Draft, watched: Watched, used: Bits) -> None:
        dependencies = self.dependencies
        draft.attempts = max(draft.attempts, watched.attempts)
        draft.blind = watched.activity.blind or watched.teardown.blind
        if not draft.blind and dependencies.is_blind(draft.masks):
            draft.blind = SUBPROCESS
        symbols = {unit for name in draft.item.requirements for unit in self._symbols[name]}
        draft.reached = tuple(sorted(unit for unit in symbols if dependencies.reaches(*unit, watched, used)))

    def _draft(self, item: Listed, tally: Tally | None) -> _Draft:
        dependencies, watched = self.dependencies, self.dependencies.account.watched.get(item.nodeid)
        if tally is None or (ending := tally.ending()).outcome == "not_run":
            return _Draft(item, "not_run" if item.selected else "deselected", "")
        outcome, message = ending.outcome, self.quote(ending.message) or ""
        draft = _Draft(item, outcome, message, max(tally.attempts, 1), watched, cause=ending.cause)
        requirements = [self._requirements[name] for name in item.requirements]
        draft.shared = (dependencies.ambient(item.path), *filter(None, map(dependencies.declared, requirements)))
        draft.used, draft.ran = dependencies.own(item, watched)
        if watched is None:
            draft.blind = "its process ended early"
        else:
            draft.shared += tuple(dependencies.large_fixtures(watched))
            self._add_observed(draft, watched, draft.used)
        if outcome == "passed" and watched and watched.raised:
            draft.outcome, draft.message = "failed", f"it raised {watched.raised}, and a hook reported a pass"
        elif outcome == "passed" and (doubt := self._doubt(draft)):
            draft.outcome, draft.message, draft.cause = doubt.outcome, doubt.message, doubt.cause
        return draft

    def suite(self, store: Store, settings: tuple[str, ...], marks: tuple[str, ...], markers: tuple[str, ...]) -> str:
        dependencies = self.dependencies
        paths = [path for path in dependencies.outlines if dependencies.test_side(path)]
        texts = {path: store.put(Text(self._inputs.text(path))) for path in paths}
        product = (outline for path, outline in dependencies.outlines.items() if outline and path not in texts)
        modules = dict(sorted(dependencies.account.modules.items()))
        plugins, hooks = tuple(self._collected.plugins), tuple(self._collected.hooks)
        changers, setters = state_changers(product)
        return store.put(
            Suite(
                texts, modules, plugins, changers, setters, settings, marks, hooks, self._models(store), markers=markers
            )
        )

    def _models(self, store: Store) -> dict[str, str]:
        models = {}
        for entry, path in sorted({(one.model, one.model_file or "") for one in self._requirements.values()}):
            if path and (content := self._inputs.read(path)) is not None:
                text = wording(entry, content.decode("utf-8", "backslashreplace").replace("\r\n", "\n"))
                if len(text) > MAX_DATA_TEXT or not self._messages or self._redactor.whole(text) != text:
                    text = unquoted(text)
                models[entry] = store.put(Text(text))
        return models

    def _quotable(self, path: str) -> str | None:
        """A data file's content, if it is short text without secrets and may be stored."""
        location = self._inputs.project.root / path
        if not (self._messages and location.is_file() and location.stat().st_size <= MAX_DATA_TEXT):
            return None
        text = (self._inputs.read(path) or b"").decode("utf-8", "replace").replace("\r\n", "\n")
        if "\0" in text or "\ufffd" in text or self._redactor.whole(text) != text:
            return None
        return text

    def _data(self, store: Store, path: str) -> str:
        if path not in self._texts:
            text = self._quotable(path)
            if text is None:
                text = f"(content with digest {self._inputs.raw(path)})\n"
            self._texts[path] = store.put(Text(text))
        return self._texts[path]

    @cached_property
    def _test_module_names(self) -> set[str]:
        return {_stem(path) for path in self._collected.test_modules}

    def _is_named_for_another(self, path: str, item: Listed) -> bool:
        """Snapshot libraries name a file after its test module, and then perhaps after its test."""
        names, module = set(re.findall(r"\w+", path)), _stem(item.path)
        if module not in names:
            return not self._test_module_names.isdisjoint(names)
        tests = {name for name in re.findall(r"\w+", path.rpartition(module + "/")[2]) if name.startswith("test_")}
        return module + "/" in path and bool(tests) and item.test.rpartition("::")[2] not in tests

    def _data_files(self, store: Store, drafts: list[_Draft], runs: list[Watched]) -> dict[str, str]:
        """The stored text of each file of test data that a test, its module or a conftest.py read."""
        dependencies, imports = self.dependencies, self.dependencies.account.imports
        item = drafts[0].item
        activities = [imports[path] for path in (item.path, *conftests_above(item.path)) if path in imports]
        activities += (watched.activity for watched in runs)
        read = {unit for activity in activities for unit in activity.inputs}
        # A cache may have served a file that an earlier test read.
        served = set[Unit]().union(*(one.activity.recalled for one in runs), *(one.remembered for one in drafts))
        read.update(unit for unit in served - read if not self._is_named_for_another(unit[0], item))
        if item.examples is None and dependencies.body(item) is None:
            read.add((item.path, BYTES))
        files = {path for path, key in dependencies.files.kept(read) if key == BYTES and self._inputs.raw(path)}
        return {
            path: self._data(store, path) for path in sorted(files) if dependencies.test_side(path) or path == item.path
        }

    def _test_code(self, activity: Activity) -> set[Unit]:
        """The functions of test code that ran."""
        dependencies = self.dependencies
        paths = filter(dependencies.test_side, activity.ran)
        return {dependencies.unit((path, line)) for path in paths for line in activity.ran[path]}

    def _test(self, store: Store, drafts: list[_Draft]) -> str:
        dependencies, item = self.dependencies, drafts[0].item
        body = dependencies.body(item)
        runs = [draft.watched for draft in drafts if draft.watched]
        fixtures: dict[str, tuple[Unit, ...]] = {}
        helpers: set[Unit] = set()
        for watched in runs:
            fixtures |= {name: tuple(map(dependencies.unit, places)) for name, places in watched.fixtures.items()}
            helpers |= self._test_code(watched.activity)
            # Shared fixtures end during whichever test happens to be last.
            helpers.update(unit for unit in self._test_code(watched.teardown) if "teardown" in unit[1].lower())
        data = self._data_files(store, drafts, runs)
        if item.examples is not None:
            data[EXAMPLES] = store.put(Text(item.examples))
        helpers -= {body, *(unit for units in fixtures.values() for unit in units)}
        used = dict(sorted(fixtures.items()))
        return store.put(
            Test(item.test, body, tuple(item.classes), used, tuple(item.parameters), tuple(sorted(helpers)), data)
        )

    def draft(self, tallies: Mapping[str, Tally]) -> None:
        """Find what became of every bound case, and what it depended on."""
        dependencies = self.dependencies
        drafts = [self._draft(item, tallies.get(item.nodeid)) for item in self._collected.items]
        for draft in drafts:
            self._by_test[draft.item.test].append(draft)
            if draft.blind:
                draft.fallback = (dependencies.everything,)
            if draft.watched:
                draft.remembered = tuple(dependencies.files_remembered(draft.watched.activity))
        dependencies.close()

    def store(self, store: Store, run: str) -> dict[str, Case]:
        """The cases that were drafted, by id."""
        dependencies = self.dependencies
        writer = DependencyWriter(
            store, dependencies.closures, self._inputs, dependencies.test_side, dependencies.files.unstable
        )
        put = partial(dependencies.imports.store, writer.put)
        shared: dict[int, str] = {}
        cases: dict[str, Case] = {}
        for drafts in self._by_test.values():
            test = self._test(store, drafts)
            for draft in drafts:
                stored = []
                if draft.used is not None:
                    stored.append(put(reduce(without, draft.shared, draft.used), draft.ran))
                for masks in (*draft.shared, *draft.fallback):
                    if id(masks) not in shared:
                        shared[id(masks)] = put(masks)
                    stored.append(shared[id(masks)])
                line = draft.item.line
                if draft.watched and draft.watched.line and draft.outcome == "failed":
                    line = draft.watched.line
                cases[draft.item.id] = Case(
                    draft.item.id,
                    test,
                    run,
                    draft.outcome,
                    draft.message or None,
                    line,
                    draft.attempts,
                    draft.item.values,
                    draft.reached,
                    tuple(stored),
                    draft.blind,
                    tuple(self._culprits.of(draft.watched, draft.masks)),
                    draft.cause,
                )
        return cases
