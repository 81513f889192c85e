"""What filled the state that outlives a test. A test that uses the state depends on that code, whoever ran it."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from ponens.dependencies.beneath import Stretch
from ponens.dependencies.call_index import CallIndex
from ponens.dependencies.calls import Calls, last_name, words
from ponens.dependencies.graph import Node, Use
from ponens.dependencies.inputs import BYTES, SOURCES
from ponens.dependencies.observed import ObservedGraph
from ponens.source.outline import IMPORT, Part, is_dunder
from ponens.trace.store import Unit
from pytest_ponens.journal import FIXTURE, Activity, Fill, Lines, Place, Watched
from pytest_ponens.observe.children import SUBPROCESS
from pytest_ponens.record.account import Account
from pytest_ponens.record.children import has_tasks
from pytest_ponens.record.fillers import Fillers

_MANGLED = re.compile(r"\A_[^\W_]\w*?(?=__\w*[^\W_]\Z)")
"""What Python puts before a private name such as `__cache`."""
_UNOBSERVED = (".", SOURCES)
_SET_UP = re.compile(r"(set_?up|tear_?down)_?(module|class|method|function)?", re.I)


class Fills:
    """Answers `ObservedGraph` about shared state, from the fills that the run saw."""

    def __init__(self, account: Account, graph: ObservedGraph, unit: Callable[[Place], Unit], tests: set[Unit]) -> None:
        self._account = account
        self._graph = graph
        self._unit = unit
        self._tests = tests
        self._test_modules = set(account.collected.test_modules if account.collected else ())
        ever_ran = set(map(unit, account.every_function()))
        self._calls = Calls(graph, ever_ran)
        self._index = CallIndex(self._calls)
        self._fillers = Fillers(self._index, tests)
        self._in_tests: dict[Unit, list[tuple[Watched, Fill]]] = defaultdict(list)
        for watched in account.watched.values():
            for fill in self._telling(watched.fills):
                self._in_tests[self._root(fill.root)].append((watched, fill))
        self._at_import = self._by_root(account.import_fills)
        variables = [owner for owner in account.unwatched_owners if graph.part(*owner).is_data]
        self._unwatched = self._by_root([*account.unwatched_fills, *(Fill(one, one[1:]) for one in variables)])
        self._shares: dict[Unit, list[Unit]] = defaultdict(list)
        self._sharers: dict[tuple[Unit, str], list[Unit]] = defaultdict(list)
        """The roots that lead to another's state, by that other and their own name."""
        for root, owner in dict.fromkeys(account.shares):
            self._shares[self._root(root)].append(self._root(owner))
            self._sharers[self._root(owner), root[1]].append(self._root(root))
        used = (places for watched in account.watched.values() for places in watched.fixtures.values())
        fixtures = {unit(place) for places in used for place in places}
        self._called_by_pytest = tests | fixtures | {one for one in ever_ran if _SET_UP.fullmatch(last_name(one))}
        self._units: dict[tuple[str, Lines], tuple[Unit, ...]] = {}
        self._stretches: dict[object, Stretch] = {}
        self._by_attribute: dict[str, list[Unit]] = defaultdict(list)
        self._add_overwrites()
        self._unseen = {unit for unit, part in self._fillers.functions() if self._remembers_unseen(unit, part)}
        for method in self._unseen:
            if "." in method[1] and graph.part(*method).cached:
                self._by_attribute[last_name(method)].append(method)
        for root in {*self._in_tests, *self._at_import, *self._unwatched}:
            if not graph.part(*root).is_class:
                self._by_attribute[root[1]].append(root)
        self._files: dict[Unit, set[Unit]] = defaultdict(set)
        """The files that were read to fill each root, as far as the graph has asked about it."""

    def _root(self, root: Unit) -> Unit:
        if root[1].startswith(FIXTURE) and root[1][1:].isdigit():
            return self._unit((root[0], int(root[1][1:])))
        return root

    def _is_count(self, fill: Fill) -> bool:
        name, outline = fill.names[-1], self._graph.outlines.get(fill.root[0])
        if fill.names != (fill.root[1],) or not outline:
            return self._calls.is_only_stepped(name)
        writers = [part for part in outline.parts.values() if part.is_function and name in part.writes]
        return bool(writers) and all(name in part.counts for part in writers)

    def _spelled(self, names: tuple[str, ...]) -> tuple[str, ...]:
        """Both forms of a name that may be private, as `_a__b` may also be written so."""
        return tuple(dict.fromkeys(form for name in names for form in (name, _MANGLED.sub("", name))))

    def _telling(self, fills: Iterable[Fill]) -> Iterator[Fill]:
        """With names as the source spells them, and without counters, which remember no result."""
        for fill in fills:
            spelled = Fill(
                fill.root, self._spelled(fill.names), self._spelled(fill.inner), tuple(map(self._spelled, fill.aliases))
            )
            if not (spelled.names and self._is_count(spelled)):
                yield spelled

    def _by_root(self, fills: Iterable[Fill]) -> dict[Unit, list[Fill]]:
        found: dict[Unit, list[Fill]] = defaultdict(list)
        for fill in self._telling(fills):
            found[self._root(fill.root)].append(fill)
        return found

    def _add_overwrites(self) -> None:
        """A member of a large collection can be replaced unseen, so whatever could have done that has filled it."""
        changed = set(self._telling(self._account.large_changed))
        for fill in self._telling(self._account.large):
            root = self._root(fill.root)
            seen = (*(one for _, one in self._in_tests.get(root, ())), *self._at_import.get(root, ()))
            is_unexplained = fill in changed and all(one.names != fill.names for one in seen)
            if is_unexplained:
                suspects = {unit for unit, part in self._fillers.functions() if words(part).intersection(fill.names)}
            else:
                suspects = {unit for name in fill.names for unit in self._fillers.able_to_fill.get(name, ())}
            for watched in self._tests_running(suspects):
                self._in_tests[root].append((watched, fill))
            if suspects or fill in changed:
                self._at_import[root].append(fill)
                if self._account.has_unwatched_tests:
                    self._unwatched[root].append(fill)

    def _tests_running(self, functions: set[Unit]) -> Iterator[Watched]:
        paths = {path for path, _ in functions}
        for watched in self._account.watched.values():
            ran = (item for one in (watched.activity, watched.teardown) for item in one.ran.items() if item[0] in paths)
            if any(not functions.isdisjoint(self._units_of(item)) for item in ran):
                yield watched

    def _variables(self, root: Unit, fill: Fill) -> Iterator[tuple[Unit, tuple[str, ...]]]:
        """Each module-level variable that leads to what was filled, with the attributes on the way from it."""
        for name, *rest in filter(None, (fill.names, *fill.aliases)):
            for unit in (root, *self._sharers.get((root, name), ())):
                if unit[1] == name and self._graph.part(*unit).is_data:
                    yield unit, tuple(rest)

    def _remembers_unseen(self, unit: Unit, part: Part) -> bool:
        """Whether it may keep results where no fill would be seen."""
        if unit in self._tests:
            return False
        is_unwatched = (unit[0], unit[1].partition(".")[0]) in self._account.unwatched_owners
        if part.remembers_elsewhere or (is_unwatched and (part.keeps_state or part.memoised)):
            return True
        return not self._names_filled.issuperset(self._lasting_stores(unit, part))

    def _lasting_stores(self, unit: Unit, part: Part) -> set[str]:
        """The names under which the source shows a function to keep a result beyond its call and its instance."""
        if not (part.keeps_state or "set" in part.calls):
            return set()
        # Neither a builtin nor a variable of a comprehension.
        chains = {chain for chain in part.chains if self._graph.part(unit[0], chain[0]).digest}
        # As with a context variable.
        found = {chain[-2] for chain in chains if chain[1:] and chain[-1] == "set" and (*chain[:-1], "get") in chains}
        if part.keeps_state:
            found |= part.writes & {name for chain in chains for name in chain}
            found.update(filter(is_dunder, part.writes & part.attributes))
            if part.reflects and part.changes_state and "." not in unit[1]:
                # It looks for its mark on an argument, such as a function.
                found.update(name for name, _ in part.stores if name in part.attributes)
        return found

    @cached_property
    def _names_filled(self) -> set[str]:
        in_tests = ((fill for _, fill in fills) for fills in self._in_tests.values())
        groups = (*in_tests, *self._at_import.values(), *self._unwatched.values())
        return {name for fills in groups for fill in fills for name in fill.names}

    # What ran when.

    def _units_of(self, functions: tuple[str, Lines]) -> tuple[Unit, ...]:
        if functions not in self._units:
            path, lines = functions
            self._units[functions] = tuple([self._unit((path, line)) for line in lines])
        return self._units[functions]

    def _stretch(self, *activities: Activity) -> Stretch:
        """The cases of a test often run the same functions, and then share one."""
        key = frozenset(item for one in activities for item in (*one.ran.items(), *one.besides.items()))
        if key not in self._stretches:
            ran = set().union(*map(self._units_of, key))
            self._stretches[key] = Stretch(self._index, ran, ran & self._called_by_pytest)
        return self._stretches[key]

    def _is_apart_from_children(self, fillers: set[Unit], stretch: Stretch, activity: Activity) -> bool:
        """Whether other code than theirs started the programs that a test ran, and none of those reported."""
        if activity.blind != SUBPROCESS or activity.followed or has_tasks(activity):
            return False
        if not fillers or not fillers.isdisjoint(self._tests):
            return False
        # The stack was seen, so one of them is on it whatever the calls in between. In a thread, its target is.
        opened = map(self._graph.observed.opened_by.get, stretch.beneath(fillers, indirect=False))
        return not any(_UNOBSERVED in inputs for inputs in opened if inputs)

    def _nodes(
        self, root: Unit, ran: tuple[Unit, ...], activity: Activity, use: Use, *, with_children: bool = True
    ) -> Iterator[Node]:
        yield from ((*unit, use) for unit in ran)
        opened = set[Unit]().union(*filter(None, map(self._graph.observed.opened_by.get, ran)))
        inputs = opened & (activity.inputs | activity.recalled)
        if with_children and activity.blind:
            inputs.add(_UNOBSERVED)
        elif with_children and (_UNOBSERVED in opened or activity.started):
            # What a child did cannot be traced to the function that started it.
            yield from ((*unit, use) for unit in self._stretch(activity).ran - self._tests)
            inputs |= activity.inputs
        self._note_files(root, inputs)
        yield from ((*unit, Use.ITSELF) for unit in inputs)

    def _note_files(self, root: Unit, inputs: Iterable[Unit]) -> None:
        if files := {unit for unit in inputs if unit[1] == BYTES}:
            self._files[root] |= files

    # The three times at which state is filled.

    def _by_tests(self, root: Unit) -> Iterator[Node]:
        known: dict[object, set[Unit]] = {}
        for watched, fill in self._in_tests.get(root, ()):
            stretch = self._stretch(watched.activity, watched.teardown)
            if (key := (stretch, fill)) not in known:
                known[key] = self._fillers.of(root, fill, stretch)
            # With no code of the project in sight, a library filled it, and may have called back.
            ran = stretch.beneath(known[key] or stretch.passed_around)
            is_apart = self._is_apart_from_children(known[key], stretch, watched.activity)
            yield from self._nodes(root, ran, watched.activity, Use.RAN_IN_TEST, with_children=not is_apart)
            if watched.activity.imported:
                yield from self._by_imports(root, fill)

    @cached_property
    def _imports_running(self) -> dict[Unit, list[str]]:
        found: dict[Unit, list[str]] = defaultdict(list)
        for path, activity in self._account.imports.items():
            for unit in self._stretch(activity).ran:
                found[unit].append(path)
        return found

    @cached_property
    def _imports_naming(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = defaultdict(list)
        for path in self._account.imports:
            for chain in self._graph.part(path, IMPORT).chains:
                found[chain[0]].append(path)
        return found

    @cached_property
    def _imports_using(self) -> dict[Unit, set[str]]:
        """For each part, the modules whose top level names it, under whatever name."""
        found: dict[Unit, set[str]] = defaultdict(set)
        for path in self._account.imports:
            for unit in self._graph.parts_named(path, self._graph.part(path, IMPORT).chains):
                found[unit].add(path)
        return found

    @cached_property
    def _ran_at_import(self) -> set[Unit]:
        return set(self._imports_running)

    def _imports_mentioning(self, names: set[str]) -> set[str]:
        ran = self._ran_at_import
        functions = self._index.bearing(names, ran) | self._index.mentioning(names, ran)
        at_top = (self._imports_naming.get(name, ()) for name in names)
        return set[str]().union(*map(self._imports_running.__getitem__, functions), *at_top)

    def _by_imports(self, root: Unit, fill: Fill) -> Iterator[Node]:
        # A top level that names the container, or assigns the attribute, may have filled it without any function.
        for variable, attributes in self._variables(root, fill):
            for path in self._imports_using.get(variable, ()):
                if not attributes or not self._graph.part(path, IMPORT).writes.isdisjoint(attributes):
                    yield path, IMPORT, Use.RAN
        names = set(fill.names).union(*fill.aliases)
        for path in self._imports_mentioning(names):
            activity, top = self._account.imports[path], self._graph.part(path, IMPORT)
            stretch = self._stretch(activity)
            fillers = self._fillers.of(root, fill, stretch)
            yield from self._nodes(root, stretch.beneath(fillers), activity, Use.RAN_AT_IMPORT)
            # A registry holds what the top level of that module gave it.
            is_given = any(self._graph.part(*unit).writes & names for unit in fillers) and not self._is_cache(root)
            if is_given or (self._graph.part(*root).is_data and root in self._graph.parts_named(path, top.chains)):
                yield path, IMPORT, Use.RAN

    def _is_cache(self, root: Unit) -> bool:
        return self._graph.part(*root).is_function

    def _handing_on(self, root: Unit, fill: Fill) -> Iterator[Unit]:
        """The functions that have what was filled at hand, and may pass it to one that knows it by another name."""
        for variable, attributes in self._variables(root, fill):
            for unit in self._fillers.mentioning.get(variable[1], ()):
                # A test that reads an attribute merely sets off the code that fills it.
                if attributes and unit[0] in self._test_modules:
                    continue
                mentions_the_way = not attributes or words(self._graph.part(*unit)).intersection(attributes)
                if mentions_the_way and variable in self._calls.named(unit):
                    yield unit
        # And the methods of its class that mention it.
        for path, key in (root, *self.shared_by(root)):
            for member in self._graph.part(path, key).members:
                if not self._graph.part(path, f"{key}.{member}").attributes.isdisjoint(fill.names):
                    yield path, f"{key}.{member}"

    def _out_of_sight(self, root: Unit) -> Iterator[Node]:
        """A test that is not bound is not watched, so all that could have filled the state counts."""
        for fill in self._unwatched.get(root, ()):
            names = set(fill.names).union(*fill.aliases)
            fillers = {
                root,
                *(unit for name in (*names, *fill.inner) for unit in self._fillers.able_to_fill.get(name, ())),
            }
            # A function that remembers may leave the storing to a container's method.
            mentioning = (unit for name in names for unit in self._fillers.mentioning.get(name, ()))
            fillers.update(unit for unit in mentioning if self._graph.part(*unit).keeps_state)
            fillers.update(self._handing_on(root, fill))
            for unit in fillers:
                self._note_files(root, self._graph.observed.opened_by.get(unit, ()))
                yield *unit, Use.MAY_HAVE_RUN

    # State that no root leads to.

    @cached_property
    def _ran_beside(self) -> dict[Unit, dict[str, set[int]]]:
        """For each function that remembers unseen, all that ran in the same tests and imports."""
        found: dict[Unit, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
        lines_of: dict[str, set[int]] = defaultdict(set)
        for path, key in self._unseen:
            lines_of[path].add(self._graph.part(path, key).line)
        account = self._account
        for activity in (*account.imports.values(), *(watched.activity for watched in account.watched.values())):
            places = ((path, line) for path in lines_of.keys() & activity.ran.keys() for line in activity.ran[path])
            for place in (place for place in places if place[1] in lines_of[place[0]]):
                beside = found[self._unit(place)]
                for path, lines in activity.ran.items():
                    beside[path].update(lines)
        return found

    def _presumed(self, unit: Unit, use: Use) -> Iterator[Node]:
        if self._account.has_unwatched_tests:
            yield *unit, Use.MAY_HAVE_RUN
        elif beside := self._ran_beside.get(unit):
            ran = {self._unit((path, line)) for path, lines in beside.items() for line in lines}
            yield from ((*one, use) for one in Stretch(self._index, ran).beneath([unit], indirect=False))
            yield from ((*one, Use.ITSELF) for one in self._graph.observed.opened_by.get(unit, ()))

    # What the graph asks.

    def behind(self, unit: Unit, use: Use) -> set[Node]:
        found: set[Node] = set()
        for fill in self._at_import.get(unit, ()):
            found.update(self._by_imports(unit, fill))
        if unit in self._unseen:
            found.update(self._presumed(unit, use))
        if use is Use.RAN_IN_TEST:
            found.update(self._by_tests(unit), self._out_of_sight(unit))
        return found

    def files_met_by(self, functions: Iterable[Unit]) -> set[Unit]:
        """Those that filled the state which these functions name."""
        found: set[Unit] = set()
        if self._files:
            for unit in functions:
                found.update(*(self._files[root] for root in self._files.keys() & self._calls.named(unit)))
        return found

    def was_filled(self, unit: Unit) -> bool:
        return unit in self._in_tests or unit in self._at_import or unit in self._unwatched or unit in self._unseen

    def shared_by(self, unit: Unit) -> Iterable[Unit]:
        return self._shares.get(unit, ())

    def by_attribute(self, name: str) -> Iterable[Unit]:
        return self._by_attribute.get(name, ())
