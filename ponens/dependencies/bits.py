"""Sets of keys as bit masks, which are cheap to join and to store."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence

PAGE = 256
_BOOK = 8192


class _Shelf:
    """Bits in any number of books, by number. One integer for a whole large project would make each union slow."""

    __slots__ = ("books",)

    def __init__(self, books: dict[int, int]) -> None:
        self.books = books

    def __or__(self, other: "Bits") -> "_Shelf":
        books = self.books.copy()
        for book, bits in _books(other).items():
            # Most unions add nothing to most books, which can then be shared.
            own = books.setdefault(book, bits)
            if own is not bits and (joined := own | bits) != own:
                books[book] = bits
                if joined != bits:
                    books[book] = joined
        return _Shelf(books)

    __ror__ = __or__


Bits = int | _Shelf
"""A set of keys as it is computed with; `|` joins two. An integer is the first book, and often enough."""
Masks = dict[int, int]
"""A set of keys as it is stored: for each page, a bit per key. Pages keep masks short in a file of any size."""


def _books(bits: Bits) -> dict[int, int]:
    if isinstance(bits, _Shelf):
        return bits.books
    if not bits:
        return {}
    return {0: bits}


def without(bits: Bits, other: Bits) -> Bits:
    if isinstance(bits, int) and isinstance(other, int):
        return bits ^ (bits & other)
    others = _books(other)
    return _Shelf({book: some ^ (some & others.get(book, 0)) for book, some in _books(bits).items()})


def common(bits: Bits, other: Bits) -> Bits:
    if isinstance(bits, int) and isinstance(other, int):
        return bits & other
    others = _books(other)
    return _Shelf({book: both for book, some in _books(bits).items() if (both := some & others.get(book, 0))})


def size(bits: Bits) -> int:
    return sum(some.bit_count() for some in _books(bits).values())


def hashable(bits: Bits) -> Hashable:
    """Equal only for equal sets."""
    if isinstance(bits, int):
        return bits
    return frozenset(bits.books.items())


def only(place: int) -> Bits:
    """The set of the one key at this place."""
    if place < _BOOK:
        return 1 << place
    return _Shelf({place // _BOOK: 1 << place % _BOOK})


class BitLayout:
    """Gives each key a bit. A page holds keys of one file, and a book holds pages side by side."""

    def __init__(self, expected: Callable[[str], int]) -> None:
        """`expected` guesses how many keys a file will have. A poor guess costs only time or space."""
        self.pages: list[tuple[str, list[str]]] = []
        """Each page's file, and its keys in the order of their bits."""
        self._expected = expected
        self._starts: list[int] = []
        self._end = 0
        self._open: dict[str, tuple[list[str], int, int]] = {}
        self._places: dict[str, dict[str, int]] = defaultdict(dict)
        self._kept: dict[int, int] = {}

    def _new_page(self, path: str, room: int) -> tuple[list[str], int, int]:
        left = -self._end % _BOOK
        start = self._end
        if left < room:
            start += left  # A page never spans two books.
        self._starts.append(start)
        self._end = start + room
        page = self._open[path] = [], start, room
        self.pages.append((path, page[0]))
        return page

    def _place(self, path: str, key: str) -> int:
        if (place := self._places[path].get(key)) is None:
            keys, start, room = self._open.get(path) or self._new_page(path, min(self._expected(path), PAGE))
            if len(keys) == room:
                keys, start, room = self._new_page(path, min(2 * room, PAGE))
            place = self._places[path][key] = start + len(keys)
            keys.append(key)
        return place

    def adopt(self, path: str, keys: Sequence[str]) -> None:
        """Lay a page out as an earlier run did, so that what has not changed is stored as the same objects."""
        if 0 < len(keys) <= PAGE and self._places[path].keys().isdisjoint(keys):
            self._new_page(path, len(keys))
            for key in keys:
                self._place(path, key)

    def _unit(self, place: int) -> tuple[str, str]:
        page = bisect_right(self._starts, place) - 1
        path, keys = self.pages[page]
        return path, keys[place - self._starts[page]]

    def units(self, bits: Bits) -> Iterator[tuple[str, str]]:
        """The files and keys, the last laid out first."""
        for book, rest in sorted(_books(bits).items(), reverse=True):
            while rest:
                place = rest.bit_length() - 1
                rest ^= 1 << place
                yield self._unit(book * _BOOK + place)

    def bit(self, path: str, key: str) -> Bits:
        return only(self._place(path, key))

    def shared(self, bits: Bits) -> Bits:
        """An equal set, for keeping. Many that are kept are alike in whole books, which then take memory once."""
        share = self._kept.setdefault
        if isinstance(bits, int):
            return share(bits, bits)
        for book, some in bits.books.items():
            bits.books[book] = share(some, some)
        return bits

    def mask(self, path: str, key: str) -> tuple[int, int]:
        """The key's page, and its bit there."""
        place = self._place(path, key)
        page = bisect_right(self._starts, place) - 1
        return page, 1 << place - self._starts[page]

    def has(self, bits: Bits, path: str, key: str) -> bool:
        if (place := self._places[path].get(key)) is None:
            return False
        return bool(_books(bits).get(place // _BOOK, 0) >> place % _BOOK & 1)

    def touches(self, bits: Bits, path: str) -> bool:
        return any(self.pages[page][0] == path for page in self.paged(bits))

    def paged(self, bits: Bits) -> Masks:
        masks: Masks = {}
        starts = self._starts
        for book, rest in _books(bits).items():
            first = book * _BOOK
            while rest:
                page = bisect_right(starts, first + rest.bit_length() - 1) - 1
                start = starts[page] - first
                mask = masks[page] = rest >> start
                rest ^= mask << start
        return masks
