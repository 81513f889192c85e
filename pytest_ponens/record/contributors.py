"""Who had a hand in a stored value, besides the function that stored it."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property

from ponens.dependencies.beneath import Stretch
from ponens.dependencies.calls import last_name, words
from ponens.dependencies.graph import Graph
from ponens.source.flows import Flows, flows_in
from ponens.source.outline import CONSTRUCTORS
from ponens.trace.store import Unit

Callers = Callable[[Iterable[Unit]], set[Unit]]


def called_as(unit: Unit) -> set[str]:
    """A constructor is also called by the name of its class."""
    if last_name(unit) in CONSTRUCTORS:
        return set(unit[1].split(".")[-2:])
    return {last_name(unit)}


@dataclass
class Contributors:
    """The functions that had a hand in some stored value."""

    computing: set[Unit] = field(default_factory=set)
    passing: set[Unit] = field(default_factory=set)
    """Those that only handed on what they were given. Of their calls, those that the source names are followed."""

    @property
    def all(self) -> set[Unit]:
        return self.computing | self.passing

    def add(self, other: "Contributors") -> None:
        self.computing |= other.computing
        self.passing |= other.passing

    def beneath(self, stretch: Stretch, *, indirect: bool = True) -> tuple[Unit, ...]:
        found = stretch.beneath(self.computing, indirect=indirect)
        if self.passing:
            found += stretch.beneath(self.passing, indirect=False)
        return found


class ValueFlow:
    """Follows values from call to call.

    Few functions are ever asked about, so each is parsed only then, and outlines say nothing of this.
    """

    def __init__(self, graph: Graph, source_of: Callable[[Unit], str]) -> None:
        self._graph = graph
        self._source_of = source_of
        self._known: dict[Unit, list[Flows]] = {}

    def _flows(self, unit: Unit) -> list[Flows]:
        if unit not in self._known:
            self._known[unit] = []
            if self._graph.part(*unit).is_function:
                self._known[unit] = flows_in(self._source_of(unit), self._writers, is_method="." in unit[1])
        return self._known[unit]

    def stores_under(self, unit: Unit, name: str) -> bool:
        """Other than in a variable of its own that happens to have that name."""
        return any(name in one.alters for one in self._flows(unit))

    # The callers that gave a function what it keeps.

    def _keeps_any(self, unit: Unit) -> bool:
        """Whether it stores something that it was given, under whatever name."""
        return any(one.kept_under for one in self._flows(unit))

    def _keeps_under(self, unit: Unit, names: set[str]) -> bool:
        """Whether its callers had a hand in what it stores under these names, or has other code store."""
        part = self._graph.part(*unit)
        if part.writes & names and not part.keeps_state and last_name(unit) not in CONSTRUCTORS:
            return True
        if names.isdisjoint(words(part)):
            return False
        return any(names & (one.kept_under | one.handed_with) for one in self._flows(unit))

    def _may_give(self, caller: Unit, setter: Unit) -> bool:
        """A function gives nothing to its own decorator, or to a callable object by making it."""
        part, names = self._graph.part(*caller), called_as(setter)
        if not names.isdisjoint(part.calls):
            return True
        return "__call__" not in names and not any(chain[-1] in names for chain in part.header)

    def _givers(self, setter: Unit, callers: Callers) -> Contributors:
        found, names = Contributors(), called_as(setter)
        for caller in callers([setter]):
            if not self._may_give(caller, setter):
                continue
            flows = self._flows(caller)
            if flows and all(names & one.only_passed_to for one in flows):
                found.passing.add(caller)
            else:
                found.computing.add(caller)
        return found

    def givers(self, unit: Unit, callers: Callers) -> Contributors:
        """Its own callers, if it stores something that it was given."""
        if not self._keeps_any(unit):
            return Contributors()
        return self._givers(unit, callers)

    def _passes_on(self, caller: Unit, setter: Unit, *, is_nearest: bool) -> bool:
        """Further up, nearly every value is made from some argument. That counts only in a function with no result."""
        names, flows = called_as(setter), self._flows(caller)
        if is_nearest or not self._graph.part(*caller).gives_values:
            return any(names & one.fed for one in flows)
        return any(names & one.passed_to for one in flows)

    def _all_givers(self, setters: set[Unit], callers: Callers) -> Contributors:
        """With the callers of each caller that passes on what it was given itself."""
        pending, seen, found = sorted(setters), set(setters), Contributors()
        for setter in pending:
            found.add(givers := self._givers(setter, callers))
            for caller in sorted(givers.all - seen):
                if self._passes_on(caller, setter, is_nearest=setter in setters):
                    seen.add(caller)
                    pending.append(caller)
        return found

    # The callers that filled what a function returned to them.

    @cached_property
    def _writers(self) -> dict[str, list[Unit]]:
        """By name, the functions that store anything."""
        found: dict[str, list[Unit]] = defaultdict(list)
        for unit, part in self._graph.functions():
            if part.writes:
                found[last_name(unit)].append(unit)
        return found

    def _alters_result(self, flows: Flows, getter: str) -> bool:
        borrowers = (unit for source, name in flows.lends if source == getter for unit in self._writers[name])
        return getter in flows.alters or any(one.alters_arguments for unit in borrowers for one in self._flows(unit))

    def _takers(self, getters: Iterable[Unit], callers: Callers) -> set[Unit]:
        pending = [unit for unit in getters if self._graph.part(*unit).gives_values]
        seen, found = set(pending), set()
        while pending:
            name = last_name(getter := pending.pop())
            for caller in callers([getter]):
                flows = self._flows(caller)
                if any(self._alters_result(one, name) for one in flows):
                    found.add(caller)
                if caller not in seen and any(name in one.returns for one in flows):
                    seen.add(caller)
                    pending.append(caller)
        return found

    # Both.

    def around(self, storers: set[Unit], names: set[str], callers: Callers) -> Contributors:
        """The callers that count, of the functions that touched the state with these names."""
        takers = self._takers(storers, callers)
        setters = {unit for unit in storers if self._keeps_under(unit, names)}
        found = self._all_givers(setters.union(filter(self._keeps_any, takers)), callers)
        found.computing |= takers
        return found
