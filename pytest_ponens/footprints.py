"""What each case stood on: what was seen, closed over what the source says."""

import os
import posixpath
from collections.abc import Iterable, Iterator
from functools import cached_property

from ponens.bindings.model import Requirement
from ponens.source.closure import Closures, Masks, join
from ponens.source.graph import Graph, Node, Observed, Use
from ponens.source.modules import Modules
from ponens.source.outline import IMPORT, WHOLE
from ponens.source.symbols import matching
from ponens.trace.store import Unit
from ponens.workspace.basis import declared_inputs, every_source
from ponens.workspace.inputs import BYTES, CONFIGURATION, GLOB, LISTING, SOURCES, Inputs
from ponens.workspace.project import is_test_side
from pytest_ponens.account import Account
from pytest_ponens.journal import Activity, Collected, Listed, Place, Watched

_CONFIGURATIONS = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")
_LOCKS = ("uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock", "pixi.lock", "pylock*.toml", "requirements*.txt")
_MORE_LOCKS = ("requirements/*.txt", "constraints*.txt")


def conftests_above(path: str) -> Iterator[str]:
    while path and posixpath.basename(path) != "..":
        path = posixpath.dirname(path)
        yield posixpath.join(path, "conftest.py")


class Footprints:
    def __init__(
        self,
        account: Account,
        collected: Collected,
        inputs: Inputs,
        test_paths: tuple[str, ...],
        configuration: list[str],
        started: float,
    ) -> None:
        """`configuration` is pytest's rootdir, and its configuration file if it has one."""
        self.account = account
        self.inputs = inputs
        self._collected = collected
        self._test_paths = test_paths
        self._known_test_side = {*collected.test_modules, *collected.plugins}
        self._configuration = configuration
        self._started = started
        sources = {sighting.path for sighting in account.sightings if sighting.path.endswith(".py")}
        self.outlines = {path: inputs.outline(path, self.test_side(path)) for path in sorted(sources)}
        opened_by: dict[Unit, set[Unit]] = {}
        for place, units in account.opened.items():
            opened_by.setdefault(self.unit(place), set()).update(self.kept(units))
        self.opened_by = opened_by
        self._by_name = frozenset(path for path in account.by_name if path not in self._known_test_side)
        at_import = {path: list(self._nodes(activity)) for path, activity in account.imports.items()}
        observed = Observed(at_import, opened_by, self._by_name, frozenset(account.unseen))
        self.graph = Graph(self.outlines, Modules(account.modules, sources), observed)
        self.closures = Closures(self.graph)
        self._files: dict[tuple[str, frozenset[int]], tuple[Masks, Masks]] = {}
        self._ambient: dict[str, Masks] = {}
        self._declared: dict[str, Masks] = {}

    def test_side(self, path: str) -> bool:
        return path in self._known_test_side or is_test_side(path, self._test_paths)

    def unit(self, place: Place) -> Unit:
        found = self.outlines.get(place[0])
        return place[0], found.owner(place[1]) if found else WHOLE

    @cached_property
    def _not_inputs(self) -> set[str]:
        """Files that were opened but are not the project's: ignored ones, and those that the run itself made."""
        project, written = self.inputs.project, self.account.written
        sighted = {sighting.path for sighting in self.account.sightings}
        found = {path for path in sighted if path in written and not (written[path] and path in project.tracked)}
        strangers = sorted(sighted - project.files - found)
        found |= {path for path in strangers if self.inputs.raw(path)} | project.ignores(strangers)
        found |= {sighting.path for sighting in self.account.sightings if sighting.raw} & set(strangers)
        # A subprocess writes unseen.
        others = (
            path for path in sighted - project.tracked - found if not path.endswith(".py") and self.inputs.raw(path)
        )
        return found | {path for path in others if os.path.getmtime(project.root / path) > self._started}

    def kept(self, units: Iterable[Unit]) -> list[Unit]:
        listed = [unit for unit in units if unit[1] != BYTES or unit[0] not in self._not_inputs]
        return [unit for unit in listed if unit[1] != LISTING or self.inputs.is_folder(unit[0])]

    @cached_property
    def unstable(self) -> set[str]:
        """Files that changed after the run had loaded them."""
        sightings = (one for one in self.account.sightings if not one.copy)
        return {one.path for one in sightings if one.raw != self.inputs.raw(one.path)}

    @cached_property
    def strange_copies(self) -> dict[str, str]:
        """Project files that were loaded from an installed copy with other content."""
        found = {}
        for one in self.account.sightings:
            if one.copy and one.raw != self.inputs.raw(one.path) and one.path in self.inputs.project.files:
                found[one.path] = one.copy
        return found

    def _nodes(self, activity: Activity) -> Iterator[Node]:
        yield from ((*self.unit((path, line)), Use.RAN) for path, lines in activity.ran.items() for line in lines)
        yield from self._other_nodes(activity)

    def _other_nodes(self, activity: Activity) -> Iterator[Node]:
        yield from ((path, IMPORT, Use.RAN) for path in activity.imported)
        yield from ((*unit, Use.ITSELF) for unit in self.kept(activity.inputs))

    @cached_property
    def common(self) -> Masks:
        """What every case stands on."""
        rootdir, *files = self._configuration
        files += (posixpath.normpath(f"{folder}/{name}") for folder in {rootdir, "."} for name in _CONFIGURATIONS)
        top = self.inputs.project.relative(self.inputs.project.top)
        locks = (posixpath.normpath(f"{folder}/{name}") for folder in {top, "."} for name in (*_LOCKS, *_MORE_LOCKS))
        nodes = [(path, CONFIGURATION, Use.ITSELF) for path in files] + [(name, GLOB, Use.ITSELF) for name in locks]
        loaded_by_framework = (
            path for path in self._by_name if not self.test_side(path) or path.endswith("settings.py")
        )
        nodes += ((path, IMPORT, Use.RAN) for path in (*self._collected.plugins, *loaded_by_framework))
        return self.closures.of(sorted(nodes))

    @cached_property
    def everything(self) -> Masks:
        return self.closures.of(every_source(self.inputs))

    def ambient(self, path: str) -> Masks:
        """What every case in one file stands on."""
        if path not in self._ambient:
            nodes = [(name, IMPORT, Use.RAN) for name in conftests_above(path)]
            nodes.append((path, IMPORT, Use.RAN) if self.outlines.get(path) else (path, BYTES, Use.ITSELF))
            self._ambient[path] = join(self.closures.of(nodes), self.common)
        return self._ambient[path]

    def declared(self, requirement: Requirement) -> Masks:
        if requirement.id not in self._declared:
            self._declared[requirement.id] = self.closures.of(declared_inputs(requirement))
        return self._declared[requirement.id]

    def body(self, item: Listed) -> Unit | None:
        """The definition that bears the test's name, or else the function behind it."""
        if item.named and ((part := self.graph.part(*item.named)).is_function or part.is_data):
            return item.named
        return self.unit(item.code) if item.code else None

    def _in_file(self, path: str, lines: set[int]) -> tuple[Masks, Masks]:
        # Many cases run the same functions of a file.
        key = path, frozenset(lines)
        if key not in self._files:
            units = sorted({self.unit((path, line)) for line in lines})
            ran: Masks = {}
            for page, bit in (self.closures.bit(*unit) for unit in units):
                ran[page] = ran.get(page, 0) | bit
            self._files[key] = self.closures.of((*unit, Use.RAN) for unit in units), ran
        return self._files[key]

    def own(self, item: Listed, watched: Watched | None) -> tuple[Masks, Masks]:
        """What one case stands on, and what of that ran."""
        nodes = [(*unit, Use.NAMED) for unit in item.classes]
        if body := self.body(item):
            nodes.append((*body, Use.RAN))
        elif item.path in self.outlines:
            nodes.append((item.path, BYTES, Use.ITSELF))
        ran: Masks = {}
        used: Masks = {}
        for name, places in watched.fixtures.items() if watched else ():
            nodes += ((*self.unit(place), Use.RAN) for place in places)
            # A fixture of this name may come to be defined nearer to the test.
            nodes += (
                (path, name, Use.ITSELF) for path in (item.path, *conftests_above(item.path)) if self.outlines.get(path)
            )
            nodes += ((path, f"{key}.{name}", Use.ITSELF) for path, key in item.classes)
        for activity in (watched.activity, watched.teardown) if watched else ():
            nodes += self._other_nodes(activity)
            for path, lines in activity.ran.items():
                closure, seen = self._in_file(path, lines)
                join(used, closure)
                join(ran, seen)
        return join(used, self.closures.of(nodes)), ran

    def has(self, masks: Iterable[Masks], path: str, key: str) -> bool:
        return any(self.closures.has(one, path, key) for one in masks)

    def is_blind(self, masks: Iterable[Masks]) -> bool:
        """Whether something that it stands on started a subprocess, perhaps for an earlier test."""
        return self.has(masks, ".", SOURCES)

    def _remembered(self, ran: dict[str, set[int]]) -> Masks:
        """What lies behind the caches that the functions which ran call."""
        edges = (
            node
            for path, lines in ran.items()
            for line in lines
            for node in self.graph.edges((*self.unit((path, line)), Use.RAN))
        )
        direct = {
            node for edge in edges for node in (self.graph.edges(edge) if self.graph.holds(edge) is None else [edge])
        }
        caches = (node for node in direct if self.graph.part(node[0], node[1]).memoised)
        return self.closures.of((path, key, Use.MAY_HAVE_RUN) for path, key, _ in caches)

    def reaches(self, path: str, symbol: str, watched: Watched, used: Masks) -> bool:
        found = self.outlines.get(path)
        if found is None:
            return False
        lines = watched.activity.ran.get(path, set())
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
            if self.closures.has(self._remembered(watched.activity.ran), path, name):
                return part.memoised or self._ran_for_some_test(path, found.symbols[name])
        return False

    def _ran_for_some_test(self, path: str, lines: list[int]) -> bool:
        return not self._ever_ran.get(path, set()).isdisjoint(lines)

    @cached_property
    def _ever_ran(self) -> dict[str, set[int]]:
        total = Activity()
        for activity in (*self.account.imports.values(), *(one.activity for one in self.account.watched.values())):
            total.absorb(activity)
        return total.ran
