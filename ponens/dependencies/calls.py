"""What each function may call, going by the source alone."""

import builtins
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache, cached_property

from ponens.dependencies.graph import Graph
from ponens.source.outline import CONSTRUCTORS, STEP, Part, is_dunder
from ponens.source.spelling import Chain
from ponens.trace.store import Unit

_BUILTINS = frozenset(vars(builtins))


@cache
def last_name(unit: Unit) -> str:
    return unit[1].rpartition(".")[2]


def words(part: Part) -> set[str]:
    """Every name that it mentions, as a variable or as an attribute."""
    return {*part.attributes, *part.writes, *(chain[0] for chain in part.chains)}


class Calls:
    """Answers for one run. `ever_ran` has every function that was seen to run in it."""

    def __init__(self, graph: Graph, ever_ran: set[Unit]) -> None:
        self.graph = graph
        self.ever_ran = ever_ran
        self._named: dict[Unit, set[Unit]] = {}
        self._operators: dict[Unit, set[Unit]] = {}
        self._methods: dict[Unit, set[str]] = {}
        self._special: dict[Unit, frozenset[Unit]] = {}
        self._passed: dict[Unit, dict[Unit, bool]] = defaultdict(dict)

    def _is_library(self, path: str, name: str) -> bool:
        """Whether a module-level name is bound by importing something that is not the project's."""
        part, modules = self.graph.part(path, name), self.graph.modules
        is_imported = part.imports and not (part.is_data or part.is_function or part.is_class)
        return bool(is_imported) and not any(modules.knows(modules.absolute(path, one[1])) for one in part.imports)

    def methods(self, unit: Unit) -> set[str]:
        """The names of the methods and properties that it may use. `re.compile` is not one."""
        if unit not in self._methods:
            part = self.graph.part(*unit)
            chains = (chain for chain in part.chains if len(chain) > 1 and not self._is_library(unit[0], chain[0]))
            self._methods[unit] = {*part.of_values, *(name for chain in chains for name in chain[1:])}
            self._methods[unit] |= self._sources(unit)
            if part.reflects:
                self._methods[unit] |= part.attributes
        return self._methods[unit]

    @cached_property
    def _stored(self) -> dict[str, set[str]]:
        """For each attribute that functions assign, the last names of its values."""
        found: dict[str, set[str]] = defaultdict(set)
        for outline in filter(None, self.graph.outlines.values()):
            for part in outline.parts.values():
                for name, source in part.stores:
                    found[name].add(source)
        return found

    def is_only_stepped(self, attribute: str) -> bool:
        return self._stored.get(attribute) == {STEP}

    def _sources(self, unit: Unit) -> set[str]:
        """What was stored in the attributes that it calls."""
        part = self.graph.part(*unit)
        called = self._stored.keys() & part.calls & part.attributes
        return set().union(*map(self._stored.__getitem__, called))

    def is_indirect(self, unit: Unit) -> bool:
        """Whether it makes a call whose target the source does not name."""
        part = self.graph.part(*unit)
        return part.calls_values or part.computes_names or "" in self._sources(unit)

    def _behind_constants(self, called: set[Unit]) -> set[Unit]:
        """With what each constant among them was made from, such as `double` for `partial(double, 2)`."""
        pending, found = list(called), set()
        while pending:
            if (unit := pending.pop()) not in found:
                found.add(unit)
                if (part := self.graph.part(*unit)).is_data:
                    pending += self.graph.parts_named(unit[0], part.chains)
        return found

    def decorators(self, unit: Unit) -> set[str]:
        """The names in its header, and those of what each stands for."""
        header = self.graph.part(*unit).header
        behind = self._behind_constants(set(self.graph.parts_named(unit[0], header)))
        return {*(chain[-1] for chain in header), *map(last_name, behind)}

    @staticmethod
    def _called(part: Part) -> list[Chain]:
        return [chain for chain in part.chains if chain[-1] in part.calls]

    def passed_on(self, callees: Collection[Unit], caller: Unit) -> set[Unit]:
        """Those of its callees that it names without calling them."""
        known = self._passed[caller]
        for callee in callees:
            if callee not in known:
                known[callee] = not self._is_called(callee, caller)
        return set(filter(known.__getitem__, callees))

    def _is_called(self, callee: Unit, caller: Unit) -> bool:
        """Whether naming it there is calling it, rather than passing it on."""
        name, part = last_name(callee), self.graph.part(*caller)
        if name == "__call__":
            # Whoever makes the object may leave it to another to call.
            return False
        if is_dunder(name) or any(chain[-1].endswith("property") for chain in self.graph.part(*callee).header):
            return True
        return name in part.calls and name not in part.handed_on

    def _special_methods(self, units: Iterable[Unit]) -> Iterator[frozenset[Unit]]:
        """Of each class among them, those that ever ran."""
        for unit in units:
            if self.graph.part(*unit).is_class:
                if unit not in self._special:
                    self._special[unit] = frozenset(self._dunders(unit)) & self.ever_ran
                yield self._special[unit]

    def _dunders(self, start: Unit) -> Iterator[Unit]:
        pending, seen = [start], set()
        while pending:
            unit = path, key = pending.pop()
            if (part := self.graph.part(*unit)).is_class and unit not in seen:
                seen.add(unit)
                yield from ((path, f"{key}.{name}") for name in part.members if is_dunder(name))
                pending += self.graph.parts_named(path, part.bases)

    def named(self, unit: Unit) -> set[Unit]:
        """The functions and decorators that it names, and the special methods of the classes that it calls."""
        if unit not in self._named:
            part = self.graph.part(*unit)
            named = set(self.graph.parts_named(unit[0], part.chains | part.header, part))
            called = set(self.graph.parts_named(unit[0], self._called(part), part))
            called.update(
                one for name in self.methods(unit).intersection(part.calls) for one in self.graph.constants(name)
            )
            if last_name(unit) in CONSTRUCTORS:
                called.add((unit[0], unit[1].rpartition(".")[0]))
            if part.calls_values:
                # It may call whatever it looks up in a table.
                called.update(one for one in named if self.graph.part(*one).is_data)
            called = self._behind_constants(called)
            found = named.union(called, *self._special_methods(called))
            # Many are builtins, which no module defines.
            self._named[unit] = {one for one in found if one[1] not in _BUILTINS or self.graph.part(*one).digest}
        return self._named[unit]

    def operators_at_hand(self, unit: Unit) -> set[Unit]:
        """The special methods of its own class, and of the classes and constants that it names."""
        if unit not in self._operators:
            owners = self._behind_constants({(unit[0], unit[1].rpartition(".")[0]), *self.named(unit)})
            self._operators[unit] = set().union(*self._special_methods(owners))
        return self._operators[unit]
