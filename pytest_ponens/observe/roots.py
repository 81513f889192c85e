"""Which name each watched object is watched for, and which other names lead to it."""

from collections.abc import Iterable, Set

from ponens.trace.store import Unit
from pytest_ponens.compat import address_of
from pytest_ponens.journal import Fill
from pytest_ponens.observe.contents import Visit, Walker
from pytest_ponens.observe.holders import ATTRIBUTES, Holder, Names, snapshot_of
from pytest_ponens.observe.large import LargeCollections
from pytest_ponens.observe.snapshots import Snapshot


def attributes_of(holders: Iterable[Holder]) -> Names:
    found: set[str] = set()
    for holder in holders:
        found.update(holder.names)
        if holder.way in ATTRIBUTES:
            found.update(name for name in holder.before if type(name) is str)
    return tuple(sorted(found))


class StateRoot:
    """A module-level name, or a shared fixture, and the objects that were first reached from it."""

    __slots__ = ("claimed", "holders", "snapshot", "unit", "value", "visits")

    def __init__(self, unit: Unit, value: object) -> None:
        self.unit = unit
        self.value = value
        self.holders: list[Holder] = []
        self.claimed: dict[int, tuple[object, Names]] = {}
        """By address, each object and the names that lead to it."""
        self.snapshot: Snapshot | None = None
        self.visits: dict[int, Visit] = {}
        """Kept only once it has changed, as it is then likely to be walked again."""


class Owners:
    """Each object is watched for the first root that reaches it. A later root is noted as sharing that one's state."""

    def __init__(self) -> None:
        self.classes: dict[int, Unit] = {}
        """By address, the project's classes. Each is entered only from its own name."""
        self.new_shares: list[tuple[Unit, Unit]] = []
        self.heirs: set[Unit] = set()
        """The roots that lead to something which its owner has let go. Nothing watches it until they are walked."""
        self.abandoned: set[Unit] = set()
        """Classes whose name was rebound, and the parts of modules that were imported again. They may be in use."""
        self.large = LargeCollections()
        self._walker = Walker()
        self._owners: dict[int, StateRoot] = {}
        self._shares: set[tuple[Unit, Unit]] = set()
        self._sharers: dict[int, dict[Unit, Names]] = {}
        """For an object, the other roots that lead to it, and by which names."""

    def watched(self) -> list[object]:
        return [root.claimed[key][0] for key, root in self._owners.items()]

    def walk(self, root: StateRoot, unchanged: dict[int, Visit]) -> dict[int, Visit]:
        def enter(value: object, names: Names) -> bool:
            key = address_of(value)
            owner = self._owners.get(key)
            if owner is root:
                return False
            if issubclass(type(value), type):
                if owner or self.classes.get(key) != root.unit:
                    self._share(root.unit, self.classes.get(key))
                    return False
            elif owner:
                self._share(root.unit, owner.unit)
                self._sharers.setdefault(key, {}).setdefault(root.unit, names)
                return False
            self._owners[key], root.claimed[key] = root, (value, names)
            return True

        before = self._unclaim(root)
        start: Names = ()
        if not issubclass(type(root.value), type):
            start = (root.unit[1],)
        visits = self._walker.walk(root.value, start, enter, unchanged)
        root.holders = [holder for visit in visits.values() for holder in visit.holders]
        self.large.watch(root, root.unit, root.holders)
        self._let_go(before - visits.keys())
        return visits

    def _share(self, unit: Unit, owner: Unit | None) -> None:
        if owner and owner != unit and (pair := (unit, owner)) not in self._shares:
            self._shares.add(pair)
            self.new_shares.append(pair)

    def _unclaim(self, root: StateRoot) -> Set[int]:
        claimed, root.claimed, root.holders, root.snapshot = root.claimed, {}, [], None
        for key in claimed:
            del self._owners[key]
        return claimed.keys()

    def _let_go(self, keys: Iterable[int]) -> None:
        for key in keys:
            self.heirs.update(self._sharers.pop(key, ()))

    def release(self, root: StateRoot) -> list[Fill]:
        """With what it has lately gained, if another root may still lead there."""
        fills = []
        if not self._sharers.keys().isdisjoint(root.claimed.keys()):
            fills = self.fills(root) or []
        self._let_go(self._unclaim(root))
        self.large.watch(root, root.unit, ())
        if self.classes.get(address_of(root.value)) == root.unit:
            self.abandoned.add(self.classes.pop(address_of(root.value)))
        return fills

    def fills(self, root: StateRoot, *, is_heir: bool = False) -> list[Fill] | None:
        """What it has gained since it was last looked at. None if it needed no new walk, as after a mere reordering."""
        if not is_heir and root.snapshot and not root.snapshot.has_changed():
            return None
        changes = {holder: gains for holder in root.holders if (gains := holder.changes()) is not None}
        fills = None
        if changes or is_heir:
            fills = self._walk_again(root, changes)
        root.snapshot = root.snapshot or snapshot_of(root.holders)
        return fills

    def _walk_again(self, root: StateRoot, changes: dict[Holder, list[Names]]) -> list[Fill]:
        known = {address_of(holder.value) for holder in root.holders}
        gains = {names: self._aliases(root, names) for names in sorted(set[Names]().union(*changes.values()))}
        is_unchanged = changes.keys().isdisjoint
        root.visits = self.walk(root, {key: one for key, one in root.visits.items() if is_unchanged(one.holders)})
        inner = attributes_of(holder for holder in root.holders if address_of(holder.value) not in known)
        return [Fill(root.unit, names, inner, aliases) for names, aliases in gains.items()]

    def _aliases(self, root: StateRoot, names: Names) -> tuple[Names, ...]:
        """The names by which other roots lead to the same place."""
        found: set[Names] = set()
        claimed = root.claimed
        for key in self._sharers.keys() & claimed.keys():
            value, own = claimed[key]
            # To name a function is to call it, not to fill its state.
            if names[: len(own)] == own and not callable(value):
                # Another thread may be importing.
                others = list(self._sharers.get(key, {}).values())
                if rest := names[len(own) :]:
                    # The names in between, such as `parent`, only lead there.
                    others = [other[:1] + rest for other in others]
                found.update(others)
        return tuple(sorted(found - {names}))
