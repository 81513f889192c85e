"""Telling, after every test, whether any of many collections has changed, without running code of their members."""

import ctypes
import sys
from collections.abc import Collection, Iterable
from itertools import chain
from operator import attrgetter, is_
from typing import Any

_END = (object(),)
_VALUE = attrgetter("value")
# Until 3.13 a dictionary counts its changes (PEP 509), in the word after its header and its length.
_COUNTS_CHANGES = sys.implementation.name == "cpython" and sys.version_info < (3, 14)
_VERSION_AT = object.__basicsize__ + ctypes.sizeof(ctypes.c_ssize_t)


class Snapshot:
    def __init__(self, dictionaries: list[dict[Any, Any]], others: Iterable[Collection[object]]) -> None:
        """An instance's dictionary belongs among the `others`, as its values: stores to attributes go uncounted."""
        self._dictionaries = dictionaries  # kept alive for as long as their memory is read
        counted = dictionaries if _COUNTS_CHANGES else []
        self._versions = [ctypes.c_uint64.from_address(id(one) + _VERSION_AT) for one in counted]
        self._live = [*(one.values() for one in dictionaries[len(counted) :]), *others, _END]
        self._take()

    def _take(self) -> None:
        self._counts = list(map(_VALUE, self._versions))
        self._members = list(chain.from_iterable(self._live))

    def has_changed(self) -> bool:
        """Since the last call."""
        if list(map(_VALUE, self._versions)) == self._counts and all(
            map(is_, chain.from_iterable(self._live), self._members)
        ):
            return False
        self._take()
        return True
