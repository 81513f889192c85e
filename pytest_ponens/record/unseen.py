"""The functions that may keep a result where no fill would be seen, and what is presumed to have run for them."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from ponens.dependencies.beneath import Stretch
from ponens.dependencies.graph import Node, Use
from ponens.source.outline import IMPORT, Part, is_dunder
from ponens.source.spelling import Chain
from ponens.trace.store import Unit
from pytest_ponens.journal import Lines
from pytest_ponens.record.account import Account
from pytest_ponens.record.contributors import ValueFlow
from pytest_ponens.record.possible import Possible
from pytest_ponens.record.stretches import Stretches


class UnseenStores:
    """Such a function uses a library's cache, belongs to an unwatched object, or stores where nothing gained."""

    def __init__(
        self, account: Account, stretches: Stretches, possible: Possible, flow: ValueFlow, names_filled: set[str]
    ) -> None:
        self._account = account
        self._stretches = stretches
        self._possible = possible
        self._flow = flow
        self._graph = stretches.index.calls.graph
        self._names_filled = names_filled
        self._test_modules = set(account.collected.test_modules if account.collected else ())
        self.functions = {unit for unit, part in self._graph.functions() if self._remembers_unseen(unit, part)}

    def _remembers_unseen(self, unit: Unit, part: Part) -> bool:
        if unit in self._stretches.tests:
            return False
        is_unwatched = (unit[0], unit[1].partition(".")[0]) in self._account.unwatched_owners
        if part.remembers_elsewhere or (is_unwatched and (part.keeps_state or part.memoised)):
            return True
        return not self._names_filled.issuperset(self._lasting_stores(unit, part))

    def _is_context_variable(self, path: str, chain: Chain) -> bool:
        parts = (self._graph.part(*unit) for unit in self._graph.parts_named(path, [chain]))
        return any(made_from[-1] == "ContextVar" for part in parts if part.is_data for made_from in part.chains)

    def _lasting_stores(self, unit: Unit, part: Part) -> set[str]:
        """The names under which the source shows a function to keep a result beyond its call and its instance."""
        if not (part.keeps_state or "set" in part.calls):
            return set()
        # Neither a builtin nor a variable of a comprehension.
        chains = {chain for chain in part.chains if self._graph.part(unit[0], chain[0]).digest}
        given_a_value = (chain[:-1] for chain in chains if chain[1:] and chain[-1] == "set")
        found = {one[-1] for one in given_a_value if (*one, "get") in chains or self._is_context_variable(unit[0], one)}
        if part.keeps_state:
            found |= part.writes & {name for chain in chains for name in chain}
            found.update(filter(is_dunder, part.writes & part.attributes))
            if part.reflects and part.changes_state and "." not in unit[1]:
                # It looks for its mark on an argument, such as a function.
                found.update(name for name, _ in part.stores if name in part.attributes)
        return found

    @cached_property
    def _ran_beside(self) -> dict[Unit, set[tuple[str, Lines]]]:
        """For each of the functions, all that ran in the same tests and imports."""
        found: dict[Unit, set[tuple[str, Lines]]] = defaultdict(set)
        account, paths = self._account, {path for path, _ in self.functions}
        for activity in (*account.imports.values(), *(watched.activity for watched in account.watched.values())):
            for path in paths & activity.ran.keys():
                lines = activity.ran[path]
                for unit in self.functions.intersection(self._stretches.units((path, lines))):
                    # A decorator that only marks a function does no more of that when its wrapper runs.
                    if (part := self._graph.part(*unit)).remembers_elsewhere or part.line in lines:
                        found[unit].update(activity.ran.items())
        return found

    def behind(self, unit: Unit, use: Use) -> Iterator[Node]:
        decorated = set()
        if self._graph.part(*unit).remembers_elsewhere:
            decorated = self._possible.wrapped_by([unit])
        if self._account.has_unwatched_tests:
            found = {unit, *self._possible.givers(unit), *decorated}
            yield from ((*one, Use.MAY_HAVE_RUN) for one in found)
        elif beside := self._ran_beside.get(unit):
            stretch = Stretch(self._stretches.index, set().union(*map(self._stretches.units, beside)))
            # These are many tests and imports taken together, and beneath those lies nearly everything.
            outermost = {one for one in stretch.ran if one[0] in self._test_modules or one[1] == IMPORT}
            givers = self._flow.nearest_givers(unit, lambda units: stretch.callers(units) - outermost)
            starts = givers.computing | (decorated & stretch.ran)
            found = {*stretch.beneath([unit], indirect=False), *stretch.called_from(starts), *givers.passing}
            yield from ((*one, use) for one in found)
            yield from ((*one, Use.ITSELF) for one in self._graph.observed.opened_by.get(unit, ()))
