"""Resolving attribute names among the classes that are in use.

Without types, `x.name` could mean that member of any class. But `x` came from somewhere, so its class is among the
dependencies already: the test or its fixtures named it, or ran its code, or it is held by something that they named.
"""

from collections import defaultdict
from collections.abc import Hashable

from ponens.dependencies.bits import Bits, common, hashable, size, without
from ponens.dependencies.closure import Closures
from ponens.dependencies.graph import ANY_OWNER, Node
from ponens.dependencies.observed import ObservedGraph
from ponens.trace.store import Unit


class Attributes:
    """Adds to a set of dependencies the members that its mentions mean, and whatever those lead to."""

    def __init__(self, graph: ObservedGraph, closures: Closures) -> None:
        self._graph = graph
        self._closures = closures
        self.mentions: Bits = 0
        """The bits that stand for mentions. They are no dependencies, and are never stored."""
        self._owners: Bits = 0
        self._owners_of: dict[str, Bits] = {}
        self._mentions_of: dict[Unit, Bits] = defaultdict(int)
        self._deciding: Bits = 0
        """The mentions and their owners, which alone decide what is added to a set."""
        self._added: dict[Hashable, Bits] = {}

    def _learn(self, mention: str) -> None:
        bit, owners = self._closures.bit(ANY_OWNER, mention), self._graph.meanings(mention)
        self.mentions |= bit
        found: Bits = 0
        for owner in owners:
            found |= self._closures.bit(*owner)
            self._mentions_of[owner] |= bit
        self._owners_of[mention] = found
        self._owners |= found
        self._deciding |= found | bit

    def _catch_up(self) -> None:
        while self._graph.new_mentions:
            self._learn(self._graph.new_mentions.pop())

    def _question(self, bits: Bits, settled: Bits) -> Hashable:
        self._catch_up()
        return hashable(common(bits, self._deciding)), hashable(common(settled, self._deciding))

    def resolved(self, bits: Bits, settled: Bits = 0) -> Bits:
        """Both together, resolved. `settled` is resolved already, so the work grows only with what is new."""
        bits |= settled
        if (added := self._added.get(self._question(bits, settled))) is None:
            added = self._meant(bits, settled)
            # Finding the answer may have brought further owners to light.
            self._added[self._question(bits, settled)] = self._closures.shared(added)
        return bits | added

    def _meant(self, bits: Bits, settled: Bits) -> Bits:
        units, meanings = self._closures.units, self._graph.meanings
        added: Bits = 0
        while size(new := without(bits, settled)):
            self._catch_up()
            nodes: list[Node] = []
            for _, mention in units(common(new, self.mentions)):
                for owner in units(common(bits, self._owners_of[mention])):
                    nodes += meanings(mention)[owner]
            for owner in units(common(new, self._owners)):
                for _, mention in units(common(settled, self._mentions_of[owner])):
                    nodes += meanings(mention)[owner]
            added |= self._closures.reach(nodes)
            settled, bits = bits, bits | added
        return added
