"""Everything that is reachable in the graph, as bit masks that are cheap to join and to store."""

from collections.abc import Iterable, Iterator

from ponens.source.graph import Graph, Node

PAGE = 256
Masks = dict[int, int]
"""A set of keys: for each page, a bit per key. Pages keep masks short in a file of any size."""


def join(into: Masks, other: Masks) -> Masks:
    for page, mask in other.items():
        into[page] = into.get(page, 0) | mask
    return into


class Closures:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.pages: list[tuple[str, list[str]]] = []
        """Each page's file, and its keys in the order of their bits."""
        self._open_page: dict[str, int] = {}
        self._bits: dict[tuple[str, str], tuple[int, int]] = {}
        self._done: dict[Node, Masks] = {}

    def bit(self, path: str, key: str) -> tuple[int, int]:
        if (found := self._bits.get((path, key))) is None:
            page = self._open_page.get(path)
            if page is None or len(self.pages[page][1]) == PAGE:
                page = self._open_page[path] = len(self.pages)
                self.pages.append((path, []))
            keys = self.pages[page][1]
            found = self._bits[path, key] = page, 1 << len(keys)
            keys.append(key)
        return found

    def has(self, masks: Masks, path: str, key: str) -> bool:
        page, bit = self._bits.get((path, key), (0, 0))
        return bool(masks.get(page, 0) & bit)

    def touches(self, masks: Iterable[Masks], path: str) -> bool:
        return any(self.pages[page][0] == path for one in masks for page in one)

    def of(self, nodes: Iterable[Node]) -> Masks:
        masks: Masks = {}
        for node in nodes:
            if node not in self._done:
                self._visit(node)
            join(masks, self._done[node])
        return masks

    def _visit(self, root: Node) -> None:
        """Tarjan's algorithm without recursion: the members of a cycle share one closure."""
        order: dict[Node, int] = {}
        low: dict[Node, int] = {}
        own: dict[Node, Masks] = {}
        waiting: list[Node] = []
        stack: list[tuple[Node, Iterator[Node]]] = []

        def enter(node: Node) -> None:
            order[node] = low[node] = len(order)
            key = self.graph.holds(node)
            own[node] = {} if key is None else dict([self.bit(node[0], key)])
            waiting.append(node)
            stack.append((node, iter(dict.fromkeys(self.graph.edges(node)))))

        enter(root)
        while stack:
            node, edges = stack[-1]
            for target in edges:
                if (masks := self._done.get(target)) is not None:
                    join(own[node], masks)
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
