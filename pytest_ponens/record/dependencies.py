"""What each case depended on: what was seen, closed over what the source says."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable
from functools import cache, cached_property, lru_cache
from itertools import starmap

from ponens.bindings.model import Requirement
from ponens.dependencies.attributes import Attributes
from ponens.dependencies.bits import Bits, Masks, size, without
from ponens.dependencies.calls import last_name
from ponens.dependencies.closure import Closures
from ponens.dependencies.graph import Node, Observed, Use
from ponens.dependencies.inputs import BYTES, CONFIGURATION, GLOB, SOURCES
from ponens.dependencies.observed import ObservedGraph
from ponens.dependencies.sharing import SharedImports
from ponens.dependencies.writer import LOCK_FILES, declared_inputs, every_source
from ponens.source.modules import Modules
from ponens.source.outline import EXISTS, IMPORT, WHOLE
from ponens.source.symbols import matching
from ponens.trace.store import File, Unit
from ponens.workspace.configuration import PYTEST_FILES
from ponens.workspace.inputs import Inputs
from ponens.workspace.project import is_test_side
from pytest_ponens.journal import Activity, Collected, Lines, Listed, Place, Watched
from pytest_ponens.observe.children import SUBPROCESS
from pytest_ponens.record.account import Account
from pytest_ponens.record.contributors import ValueFlow
from pytest_ponens.record.files import RunFiles
from pytest_ponens.record.fills import Fills

_LARGE = 100


@cache
def conftests_above(path: str) -> tuple[str, ...]:
    if not path or posixpath.basename(path) == "..":
        return ()
    folder = posixpath.dirname(path)
    return posixpath.join(folder, "conftest.py"), *conftests_above(folder)


class CaseDependencies:
    """The dependency graph of one run. What many cases share is computed once."""

    def __init__(
        self,
        account: Account,
        collected: Collected,
        inputs: Inputs,
        test_paths: tuple[str, ...],
        configuration: list[str],
        started: float,
        earlier: Iterable[File],
    ) -> None:
        """`configuration` is pytest's rootdir, and its configuration file if it has one.

        `earlier` are the files that the trace already holds.
        """
        self.account = account
        self.inputs = inputs
        self._collected = collected
        self._test_paths = test_paths
        self._known_test_side = {*collected.test_modules, *collected.plugins}
        self._project_plugins = [path for path in collected.plugins if posixpath.basename(path) != "conftest.py"]
        self._configuration = configuration
        self._test_side: dict[str, bool] = {}
        self._units: dict[Place, Unit] = {}
        self.files = RunFiles(account, inputs, started)
        sources = {sighting.path for sighting in account.sightings if sighting.path.endswith(".py")}
        inputs.load_outlines(sorted(sources), self.test_side)
        self.outlines = {path: self.files.outline(path, self.test_side(path)) for path in sorted(sources)}
        tests = {item.code for item in collected.items}
        self.opened_by = self._opened_by(tests)
        self._by_name = frozenset(path for path in account.by_name if path not in self._known_test_side)
        late = frozenset(path for watched in account.watched.values() for path in watched.activity.imported)
        at_import = {path: self._ran_nodes(one.ran, Use.RAN_AT_IMPORT) for path, one in account.imports.items()}
        observed = Observed(at_import, self.opened_by, self._by_name, frozenset(account.unseen), late)
        ever_ran = {self.unit((path, line)) for path, lines in self.account.ran.items() for line in lines}
        ever_ran = {unit for unit in ever_ran if unit[1] not in (IMPORT, WHOLE)}
        self.graph = ObservedGraph(self.outlines, Modules(account.modules, sources), observed, ever_ran)
        bodies = {self.unit(place) for place in tests if place}
        self.fills = Fills(account, self.graph, self.unit, bodies, ValueFlow(self.graph, self._source_of))
        self.graph.state = self.fills
        for path, activity in account.imports.items():
            at_import[path] += self._other_nodes(activity, Use.RAN_AT_IMPORT)
            if activity.blind == SUBPROCESS:
                at_import[path].append((".", SOURCES, Use.ITSELF))
        self.closures = Closures(self.graph)
        self._lay_out(earlier)
        self._attributes = Attributes(self.graph, self.closures)
        self.imports = SharedImports(self.closures, self._attributes, account.imports)
        # Cases run the same functions of a file as their neighbours.
        self._in_files = lru_cache(512)(self._in_file)
        self._functions: dict[str, dict[int, tuple[Bits, int, int]]] = defaultdict(dict)
        self._fixtures: dict[object, Bits] = {}
        self._caches: dict[Place, set[Unit]] = {}
        self._large: dict[Place, list[Bits]] = {}
        self._ambient: dict[str, Bits] = {}
        self._declared: dict[str, Bits] = {}

    def close(self) -> None:
        """Nothing more will be followed. Storing the results then reuses the memory that finding them took."""
        del self.graph.state, self.fills, self._in_files, self._functions
        self.closures.forget()

    def _opened_by(self, tests: set[Place | None]) -> dict[Unit, set[Unit]]:
        found: dict[Unit, set[Unit]] = {}
        for place, units in self.account.opened.items():
            # A test is no cache, so the subprocess that it starts is its own.
            if place in tests:
                units = units - {(".", SOURCES)}
            found.setdefault(self.unit(place), set()).update(self.files.kept(units))
        return found

    def test_side(self, path: str) -> bool:
        if path not in self._test_side:
            self._test_side[path] = path in self._known_test_side or is_test_side(path, self._test_paths)
        return self._test_side[path]

    def unit(self, place: Place) -> Unit:
        if place not in self._units:
            path, line = place
            if found := self.outlines.get(path):
                self._units[place] = path, found.owner(line)
            else:
                self._units[place] = path, WHOLE
        return self._units[place]

    def _source_of(self, unit: Unit) -> str:
        path, key = unit
        if found := self.inputs.outline(path, self.test_side(path)):
            return found.source(key, self.inputs.text(path))
        return ""

    def _lay_out(self, earlier: Iterable[File]) -> None:
        pages: dict[str, list[tuple[str, ...]]] = defaultdict(list)
        for file in earlier:
            if file.raw in ("", self.inputs.raw(file.path)):
                pages[file.path].append(file.keys)
        for path in dict.fromkeys((*self.account.imports, *pages)):
            for keys in sorted(pages.get(path, ()), key=len, reverse=True):
                self.closures.adopt(path, keys)
            if path in self.account.imports:
                self.closures.bit(path, IMPORT)

    def _ran_nodes(self, ran: dict[str, Lines], use: Use) -> list[Node]:
        return [(*self.unit((path, line)), use) for path, lines in ran.items() for line in lines]

    def _other_nodes(self, activity: Activity, use: Use) -> list[Node]:
        nodes = [(path, IMPORT, Use.RAN) for path in activity.imported]
        if use is Use.RAN_IN_TEST:
            nodes += ((path, IMPORT, use) for path in activity.imported)
        if activity.besides:
            nodes += self._ran_nodes(activity.besides, use)
        for path, names in activity.named.items():
            if found := self.outlines.get(path):
                named = self.graph.named(path, zip(names & found.parts.keys()), Use.HELD)
                nodes += (*named, *self.graph.states_of(named, use))
        if activity.named:
            nodes += self.graph.mentioned(set().union(*activity.named.values()), Use.HELD)
        if activity.inputs or activity.recalled:
            nodes += [(*unit, Use.ITSELF) for unit in self.files.kept(activity.inputs | activity.recalled)]
        return nodes

    @cached_property
    def common(self) -> Bits:
        """What every case depends on."""
        rootdir, *files = self._configuration
        files += (posixpath.normpath(f"{folder}/{name}") for folder in {rootdir, "."} for name in PYTEST_FILES)
        top = self.inputs.project.relative(self.inputs.project.top)
        locks = (posixpath.normpath(f"{folder}/{name}") for folder in {top, "."} for name in LOCK_FILES)
        nodes = [(path, CONFIGURATION, Use.ITSELF) for path in files] + [(name, GLOB, Use.ITSELF) for name in locks]
        nodes += ((path, IMPORT, Use.RAN) for path in (*self._collected.plugins, *self._by_name))
        nodes += ((path, EXISTS + IMPORT, Use.ITSELF) for path in self.account.missing)
        return self.imports.resolved(self.closures.reach(sorted(nodes)))

    @cached_property
    def everything(self) -> Bits:
        return self.closures.reach(every_source(self.inputs))

    def ambient(self, path: str) -> Bits:
        """What every case in one file depends on."""
        if path not in self._ambient:
            nodes = [(name, IMPORT, Use.RAN) for name in conftests_above(path)]
            if self.outlines.get(path):
                nodes.append((path, IMPORT, Use.RAN))
            else:
                nodes.append((path, BYTES, Use.ITSELF))
            self._ambient[path] = self.imports.resolved(self.closures.reach(nodes) | self.common)
        return self._ambient[path]

    def declared(self, requirement: Requirement) -> Bits:
        if requirement.id not in self._declared:
            self._declared[requirement.id] = self.closures.reach(declared_inputs(requirement))
        return self._declared[requirement.id]

    def body(self, item: Listed) -> Unit | None:
        """The definition that bears the test's name, or else the function behind it."""
        if item.named and ((part := self.graph.part(*item.named)).is_function or part.is_data):
            return item.named
        if item.code:
            return self.unit(item.code)
        return None

    def _in_file(self, path: str, lines: Lines) -> tuple[Bits, Masks]:
        """What these functions depend on, and the functions themselves."""
        known = self._functions[path]
        used: Bits = 0
        ran: Masks = {}
        for line in lines:
            if line not in known:
                _, key = self.unit((path, line))
                known[line] = self.closures.reach([(path, key, Use.RAN_IN_TEST)]), *self.closures.mask(path, key)
            bits, page, bit = known[line]
            used |= bits
            ran[page] = ran.get(page, 0) | bit
        return used, ran

    def _surroundings(self, item: Listed, fixtures: dict[str, list[Place]]) -> Bits:
        """What a case depends on through its classes and fixtures, as its neighbours mostly do."""
        key = item.path, tuple(item.classes), *((name, *places) for name, places in fixtures.items())
        if key not in self._fixtures:
            nodes = [(*unit, Use.NAMED) for unit in item.classes]
            nodes += self.graph.states_of(nodes, Use.RAN_IN_TEST)
            suppliers = (item.path, *conftests_above(item.path), *self._project_plugins)
            nearer = [path for path in suppliers if self.outlines.get(path)]
            for name, places in fixtures.items():
                nodes += ((*self.unit(place), Use.RAN_IN_TEST) for place in places)
                # A fixture of this name may come to be defined nearer to the test.
                nodes += ((path, name, Use.ITSELF) for path in nearer)
                nodes += ((path, f"{owner}.{name}", Use.ITSELF) for path, owner in item.classes)
            self._fixtures[key] = self.closures.reach(nodes)
        return self._fixtures[key]

    def large_fixtures(self, watched: Watched) -> list[Bits]:
        """What each fixture depends on, where that is much. It is then stored once for all its tests."""
        places = sorted({place for chain in watched.fixtures.values() for place in chain})
        for place in places:
            if place not in self._large:
                bits = without(self.closures.reach([(*self.unit(place), Use.RAN_IN_TEST)]), self.common)
                self._large[place] = []
                if size(bits) > _LARGE:
                    self._large[place].append(bits)
        return [bits for place in places for bits in self._large[place]]

    def own(self, item: Listed, watched: Watched | None) -> tuple[Bits, Masks]:
        """What one case depends on, with all that its file does, and what of that ran."""
        nodes: list[Node] = []
        if body := self.body(item):
            nodes.append((*body, Use.RAN_IN_TEST))
        elif item.path in self.outlines:
            nodes.append((item.path, BYTES, Use.ITSELF))
        if watched is None:
            return self._resolved(item, self._surroundings(item, {}) | self.closures.reach(nodes)), {}
        used = self._surroundings(item, watched.fixtures)
        ran: Masks = {}
        for activity in (watched.activity, watched.teardown):
            nodes += self._other_nodes(activity, Use.RAN_IN_TEST)
            for bits, masks in starmap(self._in_files, activity.ran.items()):
                used |= bits
                for page, mask in masks.items():
                    if page in ran:
                        ran[page] |= mask
                    else:
                        ran[page] = mask
        return self._resolved(item, used | self.closures.reach(nodes)), ran

    def _resolved(self, item: Listed, bits: Bits) -> Bits:
        return self.closures.shared(self._attributes.resolved(bits, self.ambient(item.path)))

    def has(self, masks: Iterable[Bits], path: str, key: str) -> bool:
        return any(self.closures.has(one, path, key) for one in masks)

    def is_blind(self, masks: Iterable[Bits]) -> bool:
        """Whether something that it depends on started a subprocess, perhaps for an earlier test."""
        return self.has(masks, ".", SOURCES)

    @cached_property
    def _memoised_methods(self) -> dict[str, set[Unit]]:
        found: dict[str, set[Unit]] = defaultdict(set)
        for path, outline in self.outlines.items():
            if outline:
                for key in (key for key, part in outline.parts.items() if part.memoised and "." in key):
                    found[last_name((path, key))].add((path, key))
        return found

    def _caches_called_at(self, place: Place) -> set[Unit]:
        if place not in self._caches:
            path, key = self.unit(place)
            part = self.graph.part(path, key)
            named = self.graph.parts_named(path, part.chains, part)
            methods = (self._memoised_methods.get(name, ()) for name in part.attributes)
            self._caches[place] = {unit for unit in named if self.graph.part(*unit).memoised}.union(*methods)
        return self._caches[place]

    def _remembered(self, ran: dict[str, Lines], used: Bits) -> Bits:
        """What lies behind the caches that the functions which ran call."""
        called = (self._caches_called_at((path, line)) for path, lines in ran.items() for line in lines)
        caches = (unit for unit in set().union(*called) if self.closures.has(used, *unit))
        return self._attributes.resolved(self.closures.reach((*unit, Use.MAY_HAVE_RUN) for unit in caches))

    def files_remembered(self, activity: Activity) -> set[Unit]:
        """The files that were read, perhaps for an earlier test, to fill the state that these functions name."""
        return self.fills.files_met_by(
            self.unit((path, line)) for path, lines in activity.ran.items() for line in lines
        )

    def reaches(self, path: str, symbol: str, watched: Watched, used: Bits) -> bool:
        found = self.outlines.get(path)
        if found is None:
            return False
        lines = watched.activity.ran.get(path, ())
        for name in matching(symbol, found.symbols):
            part = self.graph.part(path, name)
            inner = [name, *(f"{name}.{member}" for member in part.members)]
            if any(line in lines for one in inner for line in found.symbols.get(one, ())):
                return True
            if not self.closures.has(used, path, name):
                continue
            # A class with no constructor of its own is used without any of its code running.
            if part.is_class and "__init__" not in part.members:
                return True
            if self.closures.has(self._remembered(watched.activity.ran, used), path, name):
                return part.memoised or self._ran_for_some_test(path, found.symbols[name])
        return False

    def _ran_for_some_test(self, path: str, lines: list[int]) -> bool:
        return not self.account.ran.get(path, set()).isdisjoint(lines)
