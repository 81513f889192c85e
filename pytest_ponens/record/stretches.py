"""The functions that ran for each test and import."""

import re
from collections.abc import Callable, Iterator

from ponens.dependencies.beneath import Stretch
from ponens.dependencies.call_index import CallIndex
from ponens.dependencies.calls import last_name
from ponens.trace.store import Unit
from pytest_ponens.journal import Activity, Lines, Place, Watched
from pytest_ponens.record.account import Account

_SET_UP = re.compile(r"(set_?up|tear_?down)_?(module|class|method|function)?", re.I)


class Stretches:
    """Makes the stretch of some activities. The cases of a test often run the same functions, and then share one."""

    def __init__(self, account: Account, index: CallIndex, unit: Callable[[Place], Unit], tests: set[Unit]) -> None:
        self.index = index
        self.tests = tests
        self._account = account
        self._unit = unit
        used = (places for watched in account.watched.values() for places in watched.fixtures.values())
        fixtures = {unit(place) for places in used for place in places}
        set_ups = {one for one in index.calls.ever_ran if _SET_UP.fullmatch(last_name(one))}
        self._called_by_pytest = tests | fixtures | set_ups
        self._units: dict[tuple[str, Lines], tuple[Unit, ...]] = {}
        self._made: dict[object, Stretch] = {}

    def units(self, functions: tuple[str, Lines]) -> tuple[Unit, ...]:
        if functions not in self._units:
            path, lines = functions
            self._units[functions] = tuple([self._unit((path, line)) for line in lines])
        return self._units[functions]

    def of(self, *activities: Activity) -> Stretch:
        key = frozenset(item for one in activities for item in (*one.ran.items(), *one.besides.items()))
        if key not in self._made:
            ran = set().union(*map(self.units, key))
            self._made[key] = Stretch(self.index, ran, ran & self._called_by_pytest)
        return self._made[key]

    def tests_running(self, functions: set[Unit]) -> Iterator[Watched]:
        paths = {path for path, _ in functions}
        for watched in self._account.watched.values():
            ran = (item for one in (watched.activity, watched.teardown) for item in one.ran.items() if item[0] in paths)
            if any(not functions.isdisjoint(self.units(item)) for item in ran):
                yield watched
