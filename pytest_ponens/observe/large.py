"""Collections that are too large to compare after every test. Each is compared once, when it stops being watched."""

from collections.abc import Iterable

from ponens.trace.store import Unit
from pytest_ponens.compat import address_of, id_reader
from pytest_ponens.journal import Fill
from pytest_ponens.observe import real
from pytest_ponens.observe.holders import Holder

_IDS = id_reader()
_Watched = tuple[object, Fill, int]
"""A collection, the way to it, and its fingerprint when it was first met."""


def _fingerprint(collection: object) -> int:
    """Of which objects it holds, and which those hold, as the rows of a table do. It keeps none of them alive."""
    members = real.gc.get_referents(collection)
    rows = {address_of(row): row for row in filter(real.gc.is_tracked, members)}
    return hash(_IDS((*members, *real.gc.get_referents(*rows.values()))))


class LargeCollections:
    """Notes which of them were changed at all, which their length and their newest member need not show."""

    def __init__(self) -> None:
        self._watched: dict[object, dict[int, _Watched]] = {}
        """By root and address."""
        self.met: set[Fill] = set()
        self.changed: set[Fill] = set()

    def watch(self, root: object, unit: Unit, holders: Iterable[Holder]) -> None:
        """Those among the holders take the place of the ones that this root led to."""
        before = self._watched.pop(root, {})
        now: dict[int, _Watched] = {}
        for holder in holders:
            if holder.way == "large":
                key, fill = address_of(holder.value), Fill(unit, holder.names)
                now[key] = before.get(key) or (holder.value, fill, _fingerprint(holder.value))
                self.met.add(fill)
        if now:
            self._watched[root] = now
        self._compare(before[key] for key in before.keys() - now.keys())

    def finish(self) -> None:
        while self._watched:
            self._compare(self._watched.popitem()[1].values())

    def _compare(self, watched: Iterable[_Watched]) -> None:
        self.changed.update(fill for collection, fill, first in watched if _fingerprint(collection) != first)
