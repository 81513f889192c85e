"""What could have had a hand in a fill during a test that was not watched, where there are only names to go by."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from ponens.dependencies.calls import Calls, last_name, words
from ponens.source.outline import CONSTRUCTORS, Part, is_dunder
from ponens.trace.store import Unit
from pytest_ponens.record.contributors import ValueFlow


class Possible:
    """Bound tests are left out, since they were watched."""

    def __init__(self, calls: Calls, tests: set[Unit], flow: ValueFlow) -> None:
        self._calls = calls
        self._graph = calls.graph
        self._tests = tests
        self._flow = flow

    def _parts(self) -> Iterator[tuple[Unit, Part]]:
        for path, outline in self._graph.outlines.items():
            if outline:
                yield from (
                    ((path, key), part) for key, part in outline.parts.items() if (path, key) not in self._tests
                )

    @cached_property
    def mentioning(self) -> dict[str, list[Unit]]:
        """The functions, by each name that they mention."""
        found: dict[str, list[Unit]] = defaultdict(list)
        for unit, part in self._parts():
            if part.is_function:
                for word in words(part):
                    found[word].append(unit)
        return found

    def callers(self, units: Iterable[Unit]) -> set[Unit]:
        names = set[str]().union(*map(self._flow.called_as, units)).difference(CONSTRUCTORS)
        return {unit for name in names for unit in self.mentioning.get(name, ())}

    @cached_property
    def _by_header(self) -> dict[str, list[Unit]]:
        """Functions and classes, by the names of their decorators, metaclass and bases."""
        found: dict[str, list[Unit]] = defaultdict(list)
        for unit, part in self._parts():
            if part.is_class or (part.is_function and part.cached):
                for name in self._calls.decorators(unit):
                    found[name].append(unit)
        return found

    def _wraps(self, unit: Unit) -> bool:
        return self._graph.part(*unit).has_inner or last_name(unit) in ("__call__", "__get__", "__new__")

    def wrapped_by(self, units: Iterable[Unit]) -> set[Unit]:
        """The functions and classes whose results they may keep, as decorators, a metaclass or a base."""
        pending = [name for _, key in filter(self._wraps, units) for name in key.split(".") if not is_dunder(name)]
        found: set[Unit] = set()
        while pending:
            new = set(self._by_header.get(pending.pop(), ())) - found
            found |= new
            pending += (last_name(unit) for unit in new if self._graph.part(*unit).is_class)
        return found

    def _passed_by(self, caller: Unit) -> set[Unit]:
        part = self._graph.part(*caller)
        passed = (chain for chain in part.chains if chain[-1] not in part.calls or chain[-1] in part.handed_on)
        named = self._graph.parts_named(caller[0], passed, part)
        return {unit for unit in named if self._graph.part(*unit).is_function}

    def givers(self, unit: Unit) -> set[Unit]:
        return self._flow.nearest_givers(unit, self.callers).all

    def contributors(self, storers: set[Unit], names: set[str]) -> set[Unit]:
        """They are among the result."""
        found = storers | self._flow.around(storers, names, self.callers).all
        # One that calls what it is given was given that by a caller, which may be a wrapper.
        found |= self.callers(filter(self._calls.is_indirect, storers))
        return found.union(self.wrapped_by(found), *map(self._passed_by, self.callers(storers)))
