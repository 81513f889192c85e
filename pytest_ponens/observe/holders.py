"""One mutable object behind a module-level name, and what it has gained since it was last looked at."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from operator import is_
from typing import Any, Literal

from ponens.source.outline import is_dunder
from pytest_ponens.compat import address_of
from pytest_ponens.observe import real
from pytest_ponens.observe.snapshots import Snapshot, newest

Way = Literal["attributes", "function", "class", "dictionary", "collection", "object", "large"]
"""How a holder's members are read. Stores to a function's attributes are counted, unlike those to an instance's."""
ATTRIBUTES: tuple[Way, ...] = ("attributes", "function")
_BY_NAME: tuple[Way, ...] = (*ATTRIBUTES, "class")
Names = tuple[str, ...]
"""The attributes on the way from the module-level name to an object."""


class Holder:
    """A mutable object, and what it held when it was last looked at."""

    __slots__ = ("before", "names", "value", "way")

    def __init__(self, value: Any, way: Way, names: Names) -> None:
        self.value = value
        self.way = way
        self.names = names
        self.before = self._members()

    def _members(self) -> Any:
        if self.way == "collection":
            return tuple(self.value)
        if self.way == "dictionary":
            return (*dict.keys(self.value), *dict.values(self.value))
        if self.way in _BY_NAME:
            return dict.copy(self.value)
        if self.way == "object":
            return tuple(real.gc.get_referents(self.value))
        return len(self.value), newest(self.value)

    def changes(self) -> list[Names] | None:
        """The names that lead to each new thing that it holds, or None if it needs no new walk.

        Losing members remembers nothing, but this would keep them alive. Reordering them is no change.
        """
        before, now = self.before, self._members()
        if self.way == "large":
            return self._changed_end(*now)
        if self.way in _BY_NAME:
            return self._changed_names(now)
        if len(now) == len(before) and all(map(is_, now, before)):
            return None
        if len(now) > len(before) and type(self.value) is not defaultdict:
            return [self.names]
        return self._changed_members(now)

    def _changed_end(self, length: int, last: tuple[object, ...]) -> list[Names] | None:
        length_before, last_before = self.before
        if length > length_before or not all(map(is_, last, last_before)):
            return [self.names]
        if length < length_before:
            return []
        return None

    def _changed_names(self, now: dict[Any, Any]) -> list[Names] | None:
        new = [name for name, value in now.items() if self.before.get(name, self) is not value]
        if not new and len(now) == len(self.before):
            return None
        # Python itself adds such names as `__slotnames__`.
        new = [name for name in new if type(name) is str and not (self.way == "class" and is_dunder(name))]
        return [(*self.names, name) for name in new]

    def _changed_members(self, now: tuple[Any, ...]) -> list[Names] | None:
        held, holds = self._entries(self.before), self._entries(now)
        if not (differing := holds.items() ^ held.items()):
            return None
        new = [entry for entry, _ in differing if holds[entry] > held[entry]]
        if type(self.value) is defaultdict:
            # Merely reading it makes an empty entry.
            empty = {address_of(value) for value in now if type(value) in (list, set, dict) and not value}
            new = [(key, value) for key, value in new if value not in empty]
        if new:
            return [self.names]
        return []

    def _entries(self, members: tuple[Any, ...]) -> Counter[Any]:
        """By address. A value that it holds already, such as `True`, is new under another key or in a second place."""
        addresses = list(map(address_of, members))
        if self.way == "dictionary":
            half = len(addresses) // 2
            return Counter(zip(addresses[:half], addresses[half:], strict=False))
        return Counter(addresses)


def snapshot_of(holders: Iterable[Holder]) -> Snapshot:
    by_way: dict[Way, list[Any]] = defaultdict(list)
    for holder in holders:
        by_way[holder.way].append(holder.value)
    dictionaries = by_way["function"] + by_way["class"] + by_way["dictionary"]
    objects = by_way["collection"] + by_way["object"]
    return Snapshot(dictionaries, map(dict.values, by_way["attributes"]), objects, by_way["large"])
