"""Everything that is reachable in the graph."""

from collections.abc import Iterable, Iterator

from ponens.dependencies.bits import BitLayout, Bits, Masks, only
from ponens.dependencies.graph import Graph, Node


class Closures(BitLayout):
    """For any nodes of a graph, the keys of all that they lead to. Each node is followed once."""

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph.expected_keys)
        self.graph = graph
        self._done: dict[Node, Bits] = {}
        self._leaves: dict[Node, int] = {}
        """The place of each node that leads nowhere. As bits, each would take the memory of a whole set."""

    def forget(self) -> None:
        """Keep only the layout."""
        self._done, self._leaves, self._kept = {}, {}, {}
        self.graph.forget()

    def of(self, nodes: Iterable[Node]) -> Masks:
        return self.paged(self.reach(nodes))

    def reach(self, nodes: Iterable[Node]) -> Bits:
        """Tarjan's algorithm without recursion: the members of a cycle share one closure.

        `at` is the place among the waiting nodes of the one whose `targets` are being followed, and `low` is the
        earliest place that they lead back to.
        """
        done, leaves, holds, edges = self._done, self._leaves, self.graph.holds, self.graph.edges
        places: dict[Node, int] = {}
        waiting: list[Node] = []
        stack: list[tuple[Iterator[Node], Bits, int, int]] = []
        bits: Bits = 0
        targets, at, low = iter(nodes), -1, -1
        while True:
            for node in targets:
                if (known := done.get(node)) is not None:
                    bits |= known
                elif (leaf := leaves.get(node)) is not None:
                    bits |= only(leaf)
                elif node in places:
                    low = min(low, places[node])
                elif further := edges(node):
                    stack.append((targets, bits, at, low))
                    at = low = places[node] = len(waiting)
                    waiting.append(node)
                    targets, bits = iter(further), 0
                    if (key := holds(node)) is not None:
                        bits = self.bit(node[0], key)
                    break
                elif (key := holds(node)) is not None:
                    leaf = leaves[node] = self._place(node[0], key)
                    bits |= only(leaf)
                else:
                    done[node] = 0
            else:
                if not stack:
                    return bits
                if low == at:
                    bits = self.shared(bits)
                    while at < len(waiting):
                        done[waiting.pop()] = bits
                targets, outer, at, outer_low = stack.pop()
                bits, low = outer | bits, min(low, outer_low)
