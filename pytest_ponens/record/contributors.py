"""Who had a hand in a stored value, besides the function that stored it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from ponens.dependencies.beneath import Stretch
from ponens.dependencies.calls import last_name, words
from ponens.dependencies.graph import Graph
from ponens.source.flows import Flows, flows_in
from ponens.source.outline import CONSTRUCTORS
from ponens.trace.store import Unit

Callers = Callable[[Iterable[Unit]], set[Unit]]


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

    @cached_property
    def _other_names(self) -> dict[str, set[str]]:
        """What each name is imported as, and the variables that are made from it, as with `save = store.put`."""
        found: dict[str, set[str]] = defaultdict(set)
        for outline in filter(None, self._graph.outlines.values()):
            for key, part in outline.parts.items():
                for name, _, attribute in part.imports:
                    if name != attribute:
                        found[attribute].add(name)
                if part.is_data:
                    for chain in part.chains:
                        found[chain[-1]].add(key.rpartition(".")[2])
        return found

    def called_as(self, unit: Unit) -> set[str]:
        """A constructor is also called by the name of its class."""
        names = {last_name(unit)}
        if last_name(unit) in CONSTRUCTORS:
            return set(unit[1].split(".")[-2:])
        return names.union(self._other_names.get(last_name(unit), ()))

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
        part, names = self._graph.part(*caller), self.called_as(setter)
        if not names.isdisjoint(part.calls):
            return True
        return "__call__" not in names and not any(chain[-1] in names for chain in part.header)

    def _giving_callers(self, setter: Unit, callers: Callers) -> Contributors:
        found, names = Contributors(), self.called_as(setter)
        for caller in callers([setter]):
            if not self._may_give(caller, setter):
                continue
            flows = self._flows(caller)
            if flows and all(names & one.only_passed_to for one in flows):
                found.passing.add(caller)
            else:
                found.computing.add(caller)
        return found

    def nearest_givers(self, unit: Unit, callers: Callers) -> Contributors:
        """Its own callers, if it stores something that it was given."""
        if not self._keeps_any(unit):
            return Contributors()
        return self._giving_callers(unit, callers)

    def _passes_on(self, caller: Unit, setter: Unit, *, is_nearest: bool) -> bool:
        """Far up, nearly every value is made from some argument. That counts only where the call is the whole point."""
        names, flows = self.called_as(setter), self._flows(caller)
        has_own_result = not any(one.returns_arguments or names & one.returns for one in flows)
        if is_nearest or not (self._graph.part(*caller).gives_values and has_own_result):
            return any(names & one.fed for one in flows)
        return any(names & one.passed_to for one in flows)

    def _chain_of_givers(self, setters: set[Unit], callers: Callers) -> Contributors:
        """With the callers of each caller that passes on what it was given itself."""
        pending, seen, found = sorted(setters), set(setters), Contributors()
        for setter in pending:
            found.add(givers := self._giving_callers(setter, callers))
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

    def _alters_result(self, flows: Flows, getter: set[str]) -> bool:
        if getter & flows.alters:
            return True
        borrowers = (unit for source, name in flows.lends if source in getter for unit in self._writers[name])
        return any(one.alters_arguments for unit in borrowers for one in self._flows(unit))

    def _filling_later(self, method: Unit, getter: set[str]) -> Iterator[Unit]:
        """The other methods of its class that store in an attribute where it has put the result."""
        attributes = {name for one in self._flows(method) for source, name in one.stashes if source in getter}
        path, owner = method[0], method[1].rpartition(".")[0]
        members = ((path, f"{owner}.{name}") for name in self._graph.part(path, owner).members)
        return (unit for unit in members if unit != method and attributes & self._graph.part(*unit).writes)

    def _takers(self, getters: Iterable[Unit], callers: Callers) -> set[Unit]:
        pending = [unit for unit in getters if self._graph.part(*unit).gives_values]
        seen, found = set(pending), set()
        while pending:
            names = self.called_as(getter := pending.pop())
            for caller in callers([getter]):
                flows = self._flows(caller)
                if any(self._alters_result(one, names) for one in flows):
                    found.add(caller)
                found.update(self._filling_later(caller, names))
                if caller not in seen and any(names & one.returns for one in flows):
                    seen.add(caller)
                    pending.append(caller)
        return found

    def _returns_what_it_passed(self, unit: Unit) -> bool:
        return any(source in one.returns for one in self._flows(unit) for source, _ in one.lends)

    # Both.

    def around(self, storers: set[Unit], names: set[str], callers: Callers) -> Contributors:
        """The callers that count, of the functions that touched the state with these names."""
        takers = self._takers(storers, callers)
        setters = {unit for unit in storers if self._keeps_under(unit, names)}
        found = self._chain_of_givers(setters.union(filter(self._keeps_any, takers)), callers)
        # One that stores a new container may return it, to be filled.
        found.computing |= takers | self._takers(filter(self._returns_what_it_passed, found.computing), callers)
        return found
