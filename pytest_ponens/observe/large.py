"""Collections that are too large to compare after every test. Each is compared once, when it stops being watched."""

from collections import OrderedDict, defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass

from ponens.trace.store import Unit
from pytest_ponens.compat import address_of, id_reader
from pytest_ponens.journal import Fill
from pytest_ponens.observe import real
from pytest_ponens.observe.contents import HAS_REFERENCES
from pytest_ponens.observe.holders import Holder

_IDS = id_reader()
_CONTAINERS = frozenset(map(address_of, (dict, defaultdict, OrderedDict, list, set, deque, tuple)))


def _inside(objects: Iterable[object]) -> list[object]:
    return real.gc.get_referents(*{address_of(one): one for one in objects}.values())


def _fingerprint(collection: object) -> int:
    """Of its rows, their fields, and the members of fields that are containers. It keeps none of them alive."""
    rows = real.gc.get_referents(collection)
    fields = _inside(row for row in rows if type(row).__flags__ & HAS_REFERENCES and not callable(row))
    members = _inside(field for field in fields if address_of(type(field)) in _CONTAINERS)
    return hash(_IDS((*rows, *fields, *members)))


def _end_of(holder: Holder) -> tuple[int, ...]:
    length, newest = holder.before
    return length, *map(address_of, newest)


@dataclass
class _Watched:
    """A collection, the way to it, and how it was when it was first met."""

    collection: object
    fill: Fill
    end: tuple[int, ...]
    fingerprint: int
    has_changed_at_end: bool = False


class LargeCollections:
    """Notes which of them were changed in a way that their length and their newest member did not show."""

    def __init__(self) -> None:
        self._watched: dict[object, dict[int, _Watched]] = {}
        """By root and address."""
        self.met: set[Fill] = set()
        self.overwritten: set[Fill] = set()

    def watch(self, root: object, unit: Unit, holders: Iterable[Holder]) -> None:
        """Those among the holders take the place of the ones that this root led to."""
        before = self._watched.pop(root, {})
        now: dict[int, _Watched] = {}
        for holder in holders:
            if holder.way == "large":
                key, fill, end = address_of(holder.value), Fill(unit, holder.names), _end_of(holder)
                one = now[key] = before.get(key) or _Watched(holder.value, fill, end, _fingerprint(holder.value))
                one.has_changed_at_end |= end != one.end
                self.met.add(fill)
        if now:
            self._watched[root] = now
        self._compare(before[key] for key in before.keys() - now.keys())

    def finish(self) -> None:
        while self._watched:
            self._compare(self._watched.popitem()[1].values())

    def _compare(self, watched: Iterable[_Watched]) -> None:
        for one in watched:
            if not one.has_changed_at_end and _fingerprint(one.collection) != one.fingerprint:
                self.overwritten.add(one.fill)
