"""Which functions filled some state, going by the names that lead to it."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from ponens.dependencies.beneath import Stretch
from ponens.dependencies.call_index import CallIndex
from ponens.dependencies.calls import last_name, words
from ponens.source.outline import CONSTRUCTORS
from ponens.trace.store import Unit
from pytest_ponens.journal import Fill
from pytest_ponens.record.contributors import Contributors, ValueFlow

_STORING_OPERATORS = ("__setitem__", "__setattr__", "__set__", "__call__", "__iadd__", "__ior__")


def is_operator_among(storers: Iterable[Unit]) -> bool:
    """No caller names an operator, so any function that mentions its object may have used it."""
    return any(last_name(unit) in _STORING_OPERATORS for unit in storers)


class Fillers:
    """A fill says where state changed, and not who changed it. This reads that from the source of what ran."""

    def __init__(self, index: CallIndex, tests: set[Unit], flow: ValueFlow) -> None:
        self._flow = flow
        self._index = index
        self._graph = index.calls.graph
        self._tests = tests

    @cached_property
    def able_to_fill(self) -> dict[str, list[Unit]]:
        """By name, the functions that store under it, or are remembered under it."""
        found: dict[str, list[Unit]] = defaultdict(list)
        for unit, part in self._graph.functions():
            names = set(part.writes)
            if part.memoised:
                names.add(last_name(unit))
            if unit not in self._tests and last_name(unit) not in CONSTRUCTORS:
                for name in names:
                    found[name].append(unit)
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
        touching: set[Unit] = set()
        # Past the first name that some function stores into, the rest are the insides of a container.
        for name in way:
            names.add(name)
            touching = self._touching(root, names, stretch)
            storing = {unit for unit in touching if name in part(*unit).writes and last_name(unit) not in CONSTRUCTORS}
            if is_operator_among(storing):
                break
            if storing:
                # The others only read it, unless they too may remember, or are what is remembered.
                return storing | {unit for unit in touching if part(*unit).keeps_state or last_name(unit) in names}
        return touching

    def of(self, root: Unit, fill: Fill, stretch: Stretch) -> Contributors:
        """With those that the root wraps, and those that filled what it gained."""
        part, ways = self._graph.part, (fill.names, *fill.aliases)
        found = set[Unit]().union(*(self._storers(root, way, stretch) for way in ways))
        if part(*root).is_data:
            # As in `fast = cache(slow)`.
            found |= stretch.ran.intersection(self._graph.parts_named(root[0], part(*root).chains))
        for name in set(fill.inner).difference(fill.names):
            able = stretch.ran.intersection(self.able_to_fill.get(name, ()))
            found.update(unit for unit in able if part(*unit).memoised or self._flow.stores_under(unit, name))
        contributors = self._flow.around(found, set(fill.inner).union(*ways), stretch.callers_or_roots)
        contributors.computing = found | (contributors.computing & stretch.ran)
        return contributors

    def able_to_overwrite(self, fill: Fill, variables: set[Unit], *, by_any_mention: bool) -> set[Unit]:
        """The functions that store under one of its names. `variables` are the ones that lead there."""
        names, attributes = set(fill.names).union(*fill.aliases), set(fill.names) - {fill.root[1]}
        found = set()
        for unit, part in self._graph.functions():
            used = part.writes
            if by_any_mention:
                used = words(part)
            if used & attributes or (used & names and variables & self._index.calls.named(unit)):
                found.add(unit)
        return found
