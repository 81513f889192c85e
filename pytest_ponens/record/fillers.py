"""Which functions filled some state, going by the names that lead to it."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from ponens.dependencies.beneath import Stretch
from ponens.dependencies.call_index import CallIndex
from ponens.dependencies.calls import CONSTRUCTORS, last_name, words
from ponens.source.outline import Part
from ponens.trace.store import Unit
from pytest_ponens.journal import Fill


class Fillers:
    """A fill says where state changed, and not who changed it. This reads that from the source of what ran."""

    def __init__(self, index: CallIndex, tests: set[Unit]) -> None:
        self._index = index
        self._graph = index.calls.graph
        self._tests = tests

    def functions(self) -> Iterator[tuple[Unit, Part]]:
        for path, outline in self._graph.outlines.items():
            if outline:
                yield from (((path, key), part) for key, part in outline.parts.items() if part.is_function)

    @cached_property
    def able_to_fill(self) -> dict[str, list[Unit]]:
        """By name, the functions that store under it, or are remembered under it."""
        found: dict[str, list[Unit]] = defaultdict(list)
        for unit, part in self.functions():
            names = set(part.writes)
            if part.memoised:
                names.add(last_name(unit))
            if unit not in self._tests and last_name(unit) not in CONSTRUCTORS:
                for name in names:
                    found[name].append(unit)
        return found

    @cached_property
    def mentioning(self) -> dict[str, list[Unit]]:
        """The functions other than bound tests, by each name that they mention."""
        found: dict[str, list[Unit]] = defaultdict(list)
        for unit, part in self.functions():
            if unit not in self._tests:
                for word in words(part):
                    found[word].append(unit)
        return found

    def _touching(self, root: Unit, names: set[str], stretch: Stretch) -> set[Unit]:
        mentioned = names
        if self._graph.part(*root).is_function and root in stretch.ran:
            # To name a function is to call it, not to fill its state.
            mentioned = names - {root[1]}
        touching = self._index.bearing(names, stretch.ran) | self._index.mentioning(mentioned, stretch.ran)
        return (touching - self._tests) or touching

    def _storers(self, root: Unit, way: tuple[str, ...], stretch: Stretch) -> set[Unit]:
        """The functions that touched the state, going by the names that lead to it."""
        part = self._graph.part
        names: set[str] = set()
        found: set[Unit] = set()
        # Past the first name that some function stores into, the rest are the insides of a container.
        for name in way:
            names.add(name)
            found = self._touching(root, names, stretch)
            storing = {unit for unit in found if name in part(*unit).writes and last_name(unit) not in CONSTRUCTORS}
            if storing:
                # The others only read it, unless they too may remember, or are what is remembered.
                found = storing | {unit for unit in found if part(*unit).keeps_state or last_name(unit) in names}
                break
        else:
            # None stores by any of these names, so one that was handed the state did.
            found |= stretch.given_by(found)
        # One that merely stores what it is given was given it by its caller.
        setters = {unit for unit in found if part(*unit).writes & names and not part(*unit).keeps_state}
        if setters := {unit for unit in setters if last_name(unit) not in CONSTRUCTORS}:
            found |= stretch.callers(setters)
        return found

    def of(self, root: Unit, fill: Fill, stretch: Stretch) -> set[Unit]:
        """With those that the root wraps, and those that filled what it gained."""
        part = self._graph.part
        found = set[Unit]().union(*(self._storers(root, way, stretch) for way in (fill.names, *fill.aliases)))
        if part(*root).is_data:
            # As in `fast = cache(slow)`.
            found |= stretch.ran.intersection(self._graph.parts_named(root[0], part(*root).chains))
        for name in set(fill.inner).difference(fill.names):
            able = stretch.ran.intersection(self.able_to_fill.get(name, ()))
            found.update(unit for unit in able if part(*unit).keeps_state or part(*unit).memoised)
        return found
