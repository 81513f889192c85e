"""One mutable object behind a module-level name, and what it has gained since it was last looked at."""

from collections import defaultdict
from collections.abc import Iterable
from operator import is_
from typing import Any, Literal

from ponens.source.outline import is_dunder
from pytest_ponens.compat import address_of
from pytest_ponens.observe import real
from pytest_ponens.observe.snapshots import Snapshot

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
        return len(self.value)

    def changes(self) -> list[Names] | None:
        """The names that lead to each new thing that it holds, or None if it needs no new walk.

        Losing members remembers nothing, but this would keep them alive. Reordering them is no change.
        """
        before, now = self.before, self._members()
        if self.way == "large":
            if now == before:
                return None
            return [self.names] if now > before else []
        if self.way in _BY_NAME:
            new = [name for name, value in now.items() if before.get(name, self) is not value and type(name) is str]
            # Python itself adds such names as `__slotnames__`.
            gains = [(*self.names, name) for name in new if not (self.way == "class" and is_dunder(name))]
        elif len(now) == len(before) and all(map(is_, now, before)):
            return None
        else:
            gains = [self.names] if self._has_gained(now) else []
        if gains or len(now) != len(before):
            return gains
        return None

    def _has_gained(self, now: tuple[Any, ...]) -> bool:
        if type(self.value) is defaultdict:
            # Merely reading it makes an empty entry.
            now = tuple(value for value in now[len(now) // 2 :] if not (type(value) in (list, set, dict) and not value))
        elif len(now) > len(self.before):
            return True
        return not set(map(address_of, self.before)).issuperset(map(address_of, now))


def snapshot_of(holders: Iterable[Holder]) -> Snapshot:
    by_way: dict[Way, list[Any]] = defaultdict(list)
    for holder in holders:
        by_way[holder.way].append(holder.value)
    dictionaries = by_way["function"] + by_way["class"] + by_way["dictionary"]
    objects = by_way["collection"] + by_way["object"]
    return Snapshot(dictionaries, map(dict.values, by_way["attributes"]), objects, by_way["large"])
