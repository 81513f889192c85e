"""Telling, after every test, whether any of many collections has changed, without running code of their members."""

from collections.abc import Callable, Collection, Iterable, Sized
from functools import reduce
from operator import iadd
from typing import Any

from pytest_ponens.compat import change_counter, id_reader
from pytest_ponens.observe import real

_COUNTER = change_counter()
_IDS = id_reader()


def newest(collection: Any) -> tuple[object, ...]:
    """What was last added to a built-in collection, if it keeps that order. A full cache grows no longer."""
    sequences = [collection]
    if isinstance(collection, dict):
        sequences = [dict.keys(collection), dict.values(collection)]
    elif isinstance(collection, set):
        sequences = []
    # In one step, so that no other thread can change it meanwhile. An empty one gives nothing.
    return tuple(map(next, map(reversed, sequences)))


class Snapshot:
    """The members of some collections, compared by identity, or by a change counter where Python has one."""

    __slots__ = ("_dictionaries", "_large", "_live", "_members", "_objects", "_state", "_versions")

    def __init__(
        self,
        dictionaries: list[dict[Any, Any]],
        others: Iterable[Collection[object]],
        objects: Iterable[object] = (),
        large: Iterable[Sized] = (),
    ) -> None:
        """An instance's dictionary belongs among the `others`, as its values: stores to attributes go uncounted.

        Of `objects`, whatever they refer to is compared. Of `large` collections, the length and the newest member.
        """
        self._dictionaries = dictionaries  # kept alive for as long as their memory is read
        self._versions: Callable[[], object] = tuple
        self._live = list(others)
        if _COUNTER and dictionaries:
            self._versions = _COUNTER(dictionaries)
        else:
            self._live += map(dict.values, dictionaries)
        self._objects = tuple(objects)
        self._large = tuple(large)
        self._state: object = None
        self.has_changed()

    def has_changed(self) -> bool:
        """Since the last call."""
        present: list[object] = reduce(iadd, self._live, [])
        if self._objects:
            present += real.gc.get_referents(*self._objects)
        for collection in self._large:
            present += newest(collection)
        members = tuple(present)
        state = _IDS(members), self._versions(), tuple(map(len, self._large))
        if state == self._state:
            return False
        # While the members live, no other object can have one of their ids.
        self._state, self._members = state, members
        return True
