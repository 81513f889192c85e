"""Who may call whom, among the functions that were seen to run."""

from collections import defaultdict
from collections.abc import Iterable

from ponens.dependencies.calls import Calls, last_name, words
from ponens.source.outline import CONSTRUCTORS, is_dunder
from ponens.trace.store import Unit


class CallIndex:
    """One index serves every stretch of a run. Each question gives the functions of one stretch, once learned."""

    def __init__(self, calls: Calls) -> None:
        self.calls = calls
        self._learned: set[Unit] = set()
        self.operators: set[Unit] = set()
        """Python calls these without their being named."""
        self.constructors: set[Unit] = set()
        self.with_inner: set[Unit] = set()
        self.decorated: dict[Unit, set[str]] = {}
        """With the names of each one's decorators."""
        self._methods: dict[str, set[Unit]] = defaultdict(set)
        self._by_name: dict[str, set[Unit]] = defaultdict(set)
        self._mentioning: dict[str, set[Unit]] = defaultdict(set)
        self._naming: dict[Unit, set[Unit]] = defaultdict(set)
        self._using_method: dict[str, set[Unit]] = defaultdict(set)
        self._instantiating: set[Unit] = set()

    def learn(self, ran: set[Unit]) -> None:
        for unit in ran - self._learned:
            name, part = last_name(unit), self.calls.graph.part(*unit)
            self._by_name[name].add(unit)
            for word in words(part):
                self._mentioning[word].add(unit)
            if name in CONSTRUCTORS:
                self.constructors.add(unit)
            elif is_dunder(name) and name != "__call__":
                self.operators.add(unit)
            elif not is_dunder(name) and "." in unit[1]:
                self._methods[name].add(unit)
            if part.has_inner:
                self.with_inner.add(unit)
            if part.cached:
                self.decorated[unit] = self.calls.decorators(unit)
            if "__call__" in part.calls or "cls" in part.calls:
                # A metaclass makes its instance with `super().__call__()`, and a class method with `cls()`.
                self._instantiating.add(unit)
            for callee in self.calls.named(unit) & self.calls.ever_ran:
                self._naming[callee].add(unit)
            for method in self.calls.methods(unit):
                self._using_method[method].add(unit)
        self._learned |= ran

    def callees(self, unit: Unit, ran: set[Unit]) -> set[Unit]:
        """Those of `ran` that it may have called."""
        found = self.calls.named(unit) & ran
        for name in self._methods.keys() & self.calls.methods(unit):
            found |= self._methods[name] & ran
        if unit in self._instantiating:
            found |= self.constructors & ran
        return found

    def callers(self, unit: Unit, ran: set[Unit]) -> set[Unit]:
        """The reverse of `callees`."""
        if unit not in ran:
            return set()
        found, name = self._naming[unit] & ran, last_name(unit)
        if unit in self._methods.get(name, ()):
            found |= self._using_method[name] & ran
        if unit in self.constructors:
            found |= self._instantiating & ran
        return found

    def bearing(self, names: Iterable[str], ran: set[Unit]) -> set[Unit]:
        """Those of `ran` that have one of these names."""
        return set[Unit]().union(*(self._by_name[name] & ran for name in names if name in self._by_name))

    def mentioning(self, names: Iterable[str], ran: set[Unit]) -> set[Unit]:
        return set[Unit]().union(*(self._mentioning[name] & ran for name in names if name in self._mentioning))
