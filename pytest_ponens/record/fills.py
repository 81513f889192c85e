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
from ponens.source.outline import IMPORT
from ponens.trace.store import Unit
from pytest_ponens.journal import FIXTURE, Activity, Fill, Place, Watched
from pytest_ponens.observe.children import SUBPROCESS
from pytest_ponens.record.account import Account
from pytest_ponens.record.children import has_tasks
from pytest_ponens.record.contributors import Contributors, ValueFlow
from pytest_ponens.record.fillers import Fillers, is_operator_among
from pytest_ponens.record.possible import Possible
from pytest_ponens.record.stretches import Stretches
from pytest_ponens.record.unseen import UnseenStores

_MANGLED = re.compile(r"\A_[^\W_]\w*?(?=__\w*[^\W_]\Z)")
"""What Python puts before a private name such as `__cache`."""
_UNOBSERVED = (".", SOURCES)


class Fills:
    """Answers `ObservedGraph` about shared state, from the fills that the run saw."""

    def __init__(
        self, account: Account, graph: ObservedGraph, unit: Callable[[Place], Unit], tests: set[Unit], flow: ValueFlow
    ) -> None:
        self._account = account
        self._graph = graph
        self._unit = unit
        self._tests = tests
        self._test_modules = set(account.collected.test_modules if account.collected else ())
        ever_ran = set(map(unit, account.every_function()))
        self._calls = Calls(graph, ever_ran)
        self._index = CallIndex(self._calls)
        self._fillers = Fillers(self._index, tests, flow)
        self._possible = Possible(self._calls, tests, flow)
        self._stretches = Stretches(account, self._index, unit, tests)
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
        self._add_overwrites()
        self._unseen = UnseenStores(account, self._stretches, self._possible, flow, self._names_filled())
        self._by_attribute: dict[str, list[Unit]] = defaultdict(list)
        for method in self._unseen.functions:
            if "." in method[1] and graph.part(*method).cached:
                self._by_attribute[last_name(method)].append(method)
        for root in {*self._in_tests, *self._at_import, *self._unwatched}:
            if not graph.part(*root).is_class:
                self._by_attribute[root[1]].append(root)
        self._from_imports: dict[tuple[Unit, Fill], tuple[Node, ...]] = {}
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
        overwritten = set(self._telling(self._account.overwritten))
        for large in self._telling(self._account.large):
            root = self._root(large.root)
            variables = {root, *(unit for unit, owners in self._shares.items() if root in owners)}
            aliases = tuple((name, *large.names[1:]) for name in sorted({key for _, key in variables} - {root[1]}))
            fill = Fill(root, large.names, aliases=aliases)
            suspects = self._fillers.able_to_overwrite(fill, variables, by_any_mention=large in overwritten)
            for watched in self._stretches.tests_running(suspects):
                self._in_tests[root].append((watched, fill))
            if suspects or large in overwritten:
                self._at_import[root].append(fill)
                if self._account.has_unwatched_tests:
                    self._unwatched[root].append(fill)

    def _names_filled(self) -> set[str]:
        in_tests = ((fill for _, fill in fills) for fills in self._in_tests.values())
        groups = (*in_tests, *self._at_import.values(), *self._unwatched.values())
        return {name for fills in groups for fill in fills for name in fill.names}

    def _variables(self, root: Unit, fill: Fill) -> Iterator[tuple[Unit, tuple[str, ...]]]:
        """Each module-level variable that leads to what was filled, with the attributes on the way from it."""
        for name, *rest in filter(None, (fill.names, *fill.aliases)):
            for unit in (root, *self._sharers.get((root, name), ())):
                if unit[1] == name and self._graph.part(*unit).is_data:
                    yield unit, tuple(rest)

    # What a fill depends on, given the functions behind it.

    def _is_apart_from_children(self, fillers: Contributors, stretch: Stretch, activity: Activity) -> bool:
        """Whether other code than theirs started the programs that a test ran, and none of those reported."""
        if activity.blind != SUBPROCESS or activity.followed or has_tasks(activity):
            return False
        if not fillers.computing or not fillers.computing.isdisjoint(self._tests):
            return False
        # Every function on the stack when a child started has `_UNOBSERVED` among its inputs, so indirect calls need
        # no following. In another thread the stack begins with the target, which a filler names.
        opened = map(self._graph.observed.opened_by.get, fillers.beneath(stretch, indirect=False))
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
            yield from ((*unit, use) for unit in self._stretches.of(activity).ran - self._tests)
            inputs |= activity.inputs
        self._note_files(root, inputs)
        yield from ((*unit, Use.ITSELF) for unit in inputs)

    def _note_files(self, root: Unit, inputs: Iterable[Unit]) -> None:
        if files := {unit for unit in inputs if unit[1] == BYTES}:
            self._files[root] |= files

    # The three times at which state is filled.

    def _by_tests(self, root: Unit) -> Iterator[Node]:
        known: dict[object, Contributors] = {}
        for watched, fill in self._in_tests.get(root, ()):
            stretch = self._stretches.of(watched.activity, watched.teardown)
            if (key := (stretch, fill)) not in known:
                known[key] = self._fillers.of(root, fill, stretch)
            fillers = known[key]
            if fillers.computing:
                ran = fillers.beneath(stretch)
            else:
                # With no code of the project in sight, a library filled it, and may have called back.
                ran = stretch.beneath(stretch.passed_around)
            is_apart = self._is_apart_from_children(fillers, stretch, watched.activity)
            yield from self._nodes(root, ran, watched.activity, Use.RAN_IN_TEST, with_children=not is_apart)
            if watched.activity.imported:
                yield from self._by_imports(root, fill)

    @cached_property
    def _imports_running(self) -> dict[Unit, list[str]]:
        found: dict[Unit, list[str]] = defaultdict(list)
        for path, activity in self._account.imports.items():
            for unit in self._stretches.of(activity).ran:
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

    def _by_imports(self, root: Unit, fill: Fill) -> tuple[Node, ...]:
        if (root, fill) not in self._from_imports:
            self._from_imports[root, fill] = tuple(dict.fromkeys(self._find_by_imports(root, fill)))
        return self._from_imports[root, fill]

    def _find_by_imports(self, root: Unit, fill: Fill) -> Iterator[Node]:
        # A top level that names the container, or assigns the attribute, may have filled it without any function.
        for variable, attributes in self._variables(root, fill):
            for path in self._imports_using.get(variable, ()):
                if not attributes or not self._graph.part(path, IMPORT).writes.isdisjoint(attributes):
                    yield path, IMPORT, Use.RAN
        names = set(fill.names).union(*fill.aliases)
        for path in self._imports_mentioning(names):
            activity, top = self._account.imports[path], self._graph.part(path, IMPORT)
            stretch = self._stretches.of(activity)
            fillers = self._fillers.of(root, fill, stretch)
            yield from self._nodes(root, fillers.beneath(stretch), activity, Use.RAN_AT_IMPORT)
            # A registry holds what the top level of that module gave it.
            is_stored = any(self._graph.part(*unit).writes & names for unit in fillers.computing)
            is_given = is_stored and not self._is_cache(root)
            if is_given or (self._graph.part(*root).is_data and root in self._graph.parts_named(path, top.chains)):
                yield path, IMPORT, Use.RAN

    def _is_cache(self, root: Unit) -> bool:
        return self._graph.part(*root).is_function

    def _handing_on(self, root: Unit, fill: Fill, *, is_way_hidden: bool) -> Iterator[Unit]:
        """The functions that have what was filled at hand, and may pass it to one that knows it by another name.

        The way is hidden if a library or an operator does the storing. To name the variable is then enough.
        """
        for variable, attributes in self._variables(root, fill):
            for unit in self._possible.mentioning.get(variable[1], ()):
                # A test that reads an attribute merely sets off the code that fills it.
                if attributes and unit[0] in self._test_modules:
                    continue
                mentions_the_way = not attributes or words(self._graph.part(*unit)).intersection(attributes)
                if (mentions_the_way or is_way_hidden) and variable in self._calls.named(unit):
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
            able = {unit for name in (*names, *fill.inner) for unit in self._fillers.able_to_fill.get(name, ())}
            # A function that remembers may leave the storing to a container's method.
            mentioning = (unit for name in names for unit in self._possible.mentioning.get(name, ()))
            remembering = (unit for unit in mentioning if self._graph.part(*unit).keeps_state)
            is_way_hidden = not able or is_operator_among(able)
            storers = {root, *able, *remembering, *self._handing_on(root, fill, is_way_hidden=is_way_hidden)}
            for unit in self._possible.contributors(storers, names.union(fill.inner)):
                self._note_files(root, self._graph.observed.opened_by.get(unit, ()))
                yield *unit, Use.MAY_HAVE_RUN

    # What the graph asks.

    def behind(self, unit: Unit, use: Use) -> set[Node]:
        found: set[Node] = set()
        for fill in self._at_import.get(unit, ()):
            found.update(self._by_imports(unit, fill))
        if unit in self._unseen.functions:
            found.update(self._unseen.behind(unit, use))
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
        return any(unit in some for some in (self._in_tests, self._at_import, self._unwatched, self._unseen.functions))

    def shared_by(self, unit: Unit) -> Iterable[Unit]:
        return self._shares.get(unit, ())

    def by_attribute(self, name: str) -> Iterable[Unit]:
        return self._by_attribute.get(name, ())
