"""Which of the functions that ran in some stretch of a run did so beneath a given one.

The sensors say what ran, and not who called it. So this follows the calls that the source allows, among the functions
that were seen to run.
"""

from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

from ponens.dependencies.call_index import CallIndex
from ponens.dependencies.calls import last_name
from ponens.source.outline import is_dunder
from ponens.trace.store import Unit


class Stretch:
    """The functions that ran for one test, or during one import."""

    def __init__(self, index: CallIndex, ran: set[Unit], roots: Collection[Unit] = ()) -> None:
        """The `roots`, such as the test itself, were called by pytest."""
        self.ran = ran
        self._index = index
        self._calls = index.calls
        self._roots = roots
        self._callees: dict[Unit, tuple[Unit, ...]] = {}
        self._beneath: dict[tuple[frozenset[Unit], bool], tuple[Unit, ...]] = {}
        index.learn(ran)

    def callees(self, unit: Unit) -> tuple[Unit, ...]:
        if unit not in self._callees:
            self._callees[unit] = tuple(self._index.callees(unit, self.ran))
        return self._callees[unit]

    def callers(self, units: Iterable[Unit]) -> set[Unit]:
        return set().union(*(self._index.callers(unit, self.ran) for unit in units))

    def callers_or_roots(self, units: Iterable[Unit]) -> set[Unit]:
        """Who may have given them their arguments: their callers, or anyone, for one that nothing calls by name."""
        found: set[Unit] = set()
        for unit in units:
            found |= (callers := self.callers([unit]))
            if not callers and unit not in self._roots and not is_dunder(last_name(unit)):
                found.update(self._roots)
        return found

    @cached_property
    def passed_around(self) -> set[Unit]:
        """What an indirect call may have reached: all but the functions that are only ever called by name."""
        named = set().union(*map(self.callees, self.ran))
        passed = (self._calls.passed_on(self.callees(unit), unit) for unit in self.ran)
        return (self.ran - named).union(*passed).difference(self._roots)

    def _decorated_by(self, wrappers: Iterable[Unit]) -> Iterator[Unit]:
        """Whoever calls such a function by name calls the wrapper, which calls the function in turn."""
        names = {name for _, key in wrappers for name in key.split(".")}
        decorated = self._index.decorated
        return (unit for unit in decorated.keys() & self.ran if names & decorated[unit] and unit not in self._roots)

    def _handing_down(self, starts: Iterable[Unit]) -> set[Unit]:
        """The callers, at any height, that may have handed down a function of their own, and the constructors."""
        with_inner = (self.ran & self._index.with_inner).difference(self._roots)
        above: set[Unit] = set()
        level = (with_inner & self._index.constructors).union(starts)
        while level:
            above |= level
            level = self.callers(level) - above
        return above & with_inner

    def beneath(self, starts: Iterable[Unit], *, indirect: bool = True) -> tuple[Unit, ...]:
        """They are among the result."""
        key = frozenset(starts), indirect
        if key not in self._beneath:
            self._beneath[key] = tuple(self._find_beneath(*key))
        return self._beneath[key]

    def _find_beneath(self, starts: frozenset[Unit], indirect: bool) -> set[Unit]:
        callers, found = self.callers(starts), set[Unit]()
        self._follow(found, starts.union(self._arguments(callers)))
        if indirect and (wrappers := list(filter(self._calls.is_indirect, found))):
            above = self._handing_down(starts)
            self._follow(found, self.passed_around.union(above, self._decorated_by(above.union(wrappers))))
        operators = self.ran & self._index.operators
        self._follow(found, operators & set().union(*map(self._calls.operators_at_hand, found | callers)))
        # Calls are not followed from the others, as any of them may have run for something else.
        return found.union(operators, *map(self.callees, operators))

    def _arguments(self, callers: Iterable[Unit]) -> Iterator[Unit]:
        """The functions that they pass on. The callee may hand those to a library, as with `sorted(key=...)`."""
        for caller in callers:
            part = self._calls.graph.part(*caller)
            in_body = {"__call__", *part.handed_on, *(chain[-1] for chain in part.chains)}
            passed = self._calls.passed_on(self.callees(caller), caller)
            yield from (unit for unit in passed if last_name(unit) in in_body)

    def called_from(self, starts: Iterable[Unit]) -> set[Unit]:
        """Them, and what they may have called by name."""
        found: set[Unit] = set()
        self._follow(found, starts)
        return found

    def _follow(self, found: set[Unit], starts: Iterable[Unit]) -> None:
        """Add them, and all that they may have called."""
        level = set(starts) - found
        while level:
            found |= level
            level = set().union(*map(self.callees, level)) - found
