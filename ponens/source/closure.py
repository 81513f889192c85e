"""Everything that is reachable in the graph, as bit masks that are cheap to join and to store."""

from collections.abc import Iterable, Iterator

from ponens.source.graph import Graph, Node

PAGE = 256
_BOOK = 32
Masks = dict[int, int]
"""A set of keys as it is stored: for each page, a bit per key. Pages keep masks short in a file of any size."""
Bits = dict[int, int]
"""A set of keys as it is computed with: the pages of a book share one integer, so a union takes few steps."""


def join(into: Bits, other: Bits) -> Bits:
    for book, bits in other.items():
        into[book] = into[book] | bits if book in into else bits
    return into


def without(bits: Bits, other: Bits) -> Bits:
    return {book: some ^ (some & other.get(book, 0)) for book, some in bits.items()}


class Closures:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.pages: list[tuple[str, list[str]]] = []
        """Each page's file, and its keys in the order of their bits."""
        self._open_page: dict[str, int] = {}
        self._places: dict[tuple[str, str], tuple[int, int]] = {}
        self._done: dict[Node, Bits] = {}

    def bit(self, path: str, key: str) -> Bits:
        if (found := self._places.get((path, key))) is None:
            page = self._open_page.get(path)
            if page is None or len(self.pages[page][1]) == PAGE:
                page = self._open_page[path] = len(self.pages)
                self.pages.append((path, []))
            keys = self.pages[page][1]
            found = self._places[path, key] = page // _BOOK, page % _BOOK * PAGE + len(keys)
            keys.append(key)
        return {found[0]: 1 << found[1]}

    def has(self, bits: Bits, path: str, key: str) -> bool:
        found = self._places.get((path, key))
        return found is not None and bool(bits.get(found[0], 0) >> found[1] & 1)

    def touches(self, bits: Bits, path: str) -> bool:
        return any(self.pages[page][0] == path for page in self.paged(bits))

    def paged(self, bits: Bits) -> Masks:
        masks: Masks = {}
        for book, rest in bits.items():
            while rest:
                page = (rest.bit_length() - 1) // PAGE
                mask = masks[book * _BOOK + page] = rest >> page * PAGE
                rest ^= mask << page * PAGE
        return masks

    def reach(self, nodes: Iterable[Node]) -> Bits:
        bits: Bits = {}
        done = self._done
        for node in nodes:
            if node not in done:
                self._visit(node)
            for book, some in done[node].items():
                bits[book] = bits[book] | some if book in bits else some
        return bits

    def of(self, nodes: Iterable[Node]) -> Masks:
        return self.paged(self.reach(nodes))

    def _visit(self, root: Node) -> None:
        """Tarjan's algorithm without recursion: the members of a cycle share one closure."""
        order: dict[Node, int] = {}
        low: dict[Node, int] = {}
        own: dict[Node, Bits] = {}
        waiting: list[Node] = []
        stack: list[tuple[Node, Iterator[Node]]] = []

        def enter(node: Node) -> None:
            order[node] = low[node] = len(order)
            key = self.graph.holds(node)
            own[node] = {} if key is None else self.bit(node[0], key)
            waiting.append(node)
            stack.append((node, iter(dict.fromkeys(self.graph.edges(node)))))

        enter(root)
        while stack:
            node, edges = stack[-1]
            for target in edges:
                if (bits := self._done.get(target)) is not None:
                    join(own[node], bits)
                elif target in order:
                    low[node] = min(low[node], order[target])
                else:
                    enter(target)
                    break
            else:
                stack.pop()
                if low[node] == order[node]:
                    while node not in self._done:
                        self._done[waiting.pop()] = own[node]
                if stack:
                    parent = stack[-1][0]
                    low[parent] = min(low[parent], low[node])
                    join(own[parent], own[node])
