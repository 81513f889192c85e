"""Noticing when state that outlives a test gains something, as a cache or a registry does when it is filled."""

from collections.abc import Iterable, Iterator
from itertools import chain
from types import FunctionType, ModuleType
from typing import Any

from ponens.source.outline import is_dunder
from ponens.trace.store import Unit
from pytest_ponens.compat import address_of
from pytest_ponens.journal import Fill, Journal, Shares, Strays
from pytest_ponens.observe.contents import Visit, Walker, is_stateless
from pytest_ponens.observe.holders import ATTRIBUTES, Holder, Names, snapshot_of
from pytest_ponens.observe.snapshots import Snapshot
from pytest_ponens.observe.strays import strays

_GROUP_SIZE = 24
"""How many modules are compared in one step."""
_RESTLESS = 3
"""A module that has changed this often is compared by itself, and no longer upsets its group."""


def _attributes_of(holders: Iterable[Holder]) -> Names:
    found: set[str] = set()
    for holder in holders:
        found.update(holder.names)
        if holder.way in ATTRIBUTES:
            found.update(name for name in holder.before if type(name) is str)
    return tuple(sorted(found))


class _StateRoot:
    """A module-level name, or a shared fixture, and the objects that were first reached from it."""

    __slots__ = ("claimed", "holders", "snapshot", "unit", "value", "visits")

    def __init__(self, unit: Unit, value: object) -> None:
        self.unit = unit
        self.value = value
        self.holders: list[Holder] = []
        self.claimed: dict[int, object] = {}
        self.snapshot: Snapshot | None = None
        self.visits: dict[int, Visit] = {}
        """Kept only once it has changed, as it is then likely to be walked again."""


class _Scope:
    """The roots of one module. A fixture has a scope of its own, with one name."""

    def __init__(self, path: str, namespace: dict[str, Any]) -> None:
        self.path = path
        self.names = Holder(namespace, "class", ())
        self.roots: dict[str, _StateRoot] = {}
        self.snapshot = snapshot_of(())
        self.times_changed = 0

    def holders(self) -> Iterator[Holder]:
        return chain([self.names], *(root.holders for root in self.roots.values()))


class _ScopeGroup:
    """Some scopes that are compared together, since most tests change none of them."""

    def __init__(self) -> None:
        self.scopes: dict[object, _Scope] = {}
        self.snapshot: Snapshot | None = None

    def changed(self) -> list[_Scope]:
        if self.snapshot and not self.snapshot.has_changed():
            return []
        # Another thread may be importing.
        scopes = list(self.scopes.values())
        changed = [scope for scope in scopes if scope.snapshot.has_changed()]
        self.snapshot = None
        if len(scopes) > 1 and not changed:
            # While its scopes keep changing, comparing them one by one is cheaper than making this anew.
            self.snapshot = snapshot_of(holder for scope in scopes for holder in scope.holders())
        return changed


class StateWatcher:
    """Each object is watched for the first root that reaches it. A later root is noted as sharing that one's state."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._walker = Walker()
        self._owners: dict[int, _StateRoot] = {}
        self._classes: dict[int, Unit] = {}
        self._module_names: set[object] = set()
        self._groups: list[_ScopeGroup] = []
        self._places: dict[str, _ScopeGroup] = {}
        self._test_modules: dict[str, _Scope] = {}
        self._fixtures: dict[object, _Scope] = {}
        self._shares: set[tuple[Unit, Unit]] = set()
        self._new_shares: list[tuple[Unit, Unit]] = []

    # What is watched.

    def watch(self, path: str, namespace: dict[str, Any]) -> None:
        """A module whose import has just ended."""
        self._module_names.add(namespace.get("__name__"))
        if group := self._places.pop(path, None):
            self._release(group.scopes.pop(path))
            group.snapshot = None
        if not self._groups or len(self._groups[-1].scopes) == _GROUP_SIZE:
            self._groups.append(_ScopeGroup())
        self._join(self._groups[-1], self._scope(path, namespace))

    def _join(self, group: _ScopeGroup, scope: _Scope) -> None:
        self._places[scope.path], group.scopes[scope.path], group.snapshot = group, scope, None

    def _set_apart(self, scope: _Scope) -> None:
        if self._places[scope.path].scopes.pop(scope.path, None):
            self._groups.insert(0, _ScopeGroup())
            self._join(self._groups[0], scope)

    def holds_tests(self, path: str) -> None:
        """From now on, look at this module only after its code has run."""
        if group := self._places.pop(path, None):
            self._test_modules[path], group.snapshot = group.scopes.pop(path), None

    def watch_fixture(self, fixture: object, unit: Unit, value: object) -> None:
        self.forget_fixture(fixture)
        self._fixtures[fixture] = self._scope(unit[0], {unit[1]: value})

    def forget_fixture(self, fixture: object) -> None:
        if scope := self._fixtures.pop(fixture, None):
            self._release(scope)

    def _scope(self, path: str, namespace: dict[str, Any]) -> _Scope:
        scope = _Scope(path, namespace)
        self._add_roots(scope, list(scope.names.before))
        self._settle(scope)
        return scope

    def _add_roots(self, scope: _Scope, names: Iterable[str]) -> None:
        namespace, roots = scope.names.before, []
        for name in names:
            value = namespace[name]
            if type(name) is not str or is_dunder(name) or is_stateless(value):
                continue
            if type(value) is FunctionType and name.startswith("test") and not value.__closure__:
                continue
            root = _StateRoot((scope.path, name), value)
            if issubclass(type(value), type) and vars(value).get("__module__") == namespace.get("__name__"):
                # Before any instance is met, so that it is seen to share the state of its class.
                self._classes.setdefault(address_of(value), root.unit)
            roots.append(root)
        for root in roots:
            self._walk(root, {})
            if root.claimed:
                scope.roots[root.unit[1]] = root

    def _unclaim(self, root: _StateRoot) -> None:
        for key in root.claimed:
            del self._owners[key]
        root.claimed, root.holders, root.snapshot = {}, [], None

    def _release_root(self, root: _StateRoot) -> None:
        self._unclaim(root)
        if self._classes.get(address_of(root.value)) == root.unit:
            del self._classes[address_of(root.value)]

    def _release(self, scope: _Scope) -> None:
        for root in scope.roots.values():
            self._release_root(root)

    def _walk(self, root: _StateRoot, unchanged: dict[int, Visit]) -> dict[int, Visit]:
        def enter(value: object) -> bool:
            key = address_of(value)
            if owner := self._owners.get(key):
                if owner is not root:
                    self._share(root.unit, owner.unit)
                return False
            if issubclass(type(value), type) and (home := self._classes.get(key)) != root.unit:
                self._share(root.unit, home)
                return False
            self._owners[key], root.claimed[key] = root, value
            return True

        self._unclaim(root)
        names: Names = ()
        if not issubclass(type(root.value), type):
            names = (root.unit[1],)
        visits = self._walker.walk(root.value, names, enter, unchanged)
        root.holders = [holder for visit in visits.values() for holder in visit.holders]
        return visits

    def _share(self, unit: Unit, owner: Unit | None) -> None:
        if owner and owner != unit and (unit, owner) not in self._shares:
            self._shares.add((unit, owner))
            self._new_shares.append((unit, owner))

    def _settle(self, scope: _Scope) -> None:
        scope.snapshot = snapshot_of(scope.holders())
        if self._new_shares:
            self._journal.add(Shares(self._new_shares))
            self._new_shares = []

    # What has changed.

    def _rebound(self, scope: _Scope, gained: list[str]) -> Iterator[Fill]:
        before = scope.names.before
        scope.names = Holder(scope.names.value, "class", ())
        now = scope.names.before
        for name in [name for name in scope.roots if now.get(name, scope) is not before.get(name)]:
            self._release_root(scope.roots.pop(name))
        gained = [name for name in gained if name in now and type(now[name]) is not ModuleType]
        self._add_roots(scope, gained)
        for name in gained:
            inner: Names = ()
            if name in scope.roots:
                inner = _attributes_of(scope.roots[name].holders)
            yield Fill((scope.path, name), (name,), inner)

    def _walk_again(self, root: _StateRoot, changes: dict[Holder, list[Names]]) -> list[Fill]:
        known = {address_of(holder.value) for holder in root.holders}
        is_unchanged = changes.keys().isdisjoint
        root.visits = self._walk(root, {key: one for key, one in root.visits.items() if is_unchanged(one.holders)})
        inner = _attributes_of(holder for holder in root.holders if address_of(holder.value) not in known)
        return [Fill(root.unit, names, inner) for names in sorted(set().union(*changes.values()))]

    def _fills(self, scope: _Scope) -> Iterator[Fill]:
        # A cache that merely reorders its entries needs no new walk.
        is_stale = False
        if (rebound := scope.names.changes()) is not None:
            yield from self._rebound(scope, [name for (name,) in rebound])
            is_stale = True
        for root in scope.roots.values():
            if root.snapshot and not root.snapshot.has_changed():
                continue
            if changes := {one: gains for one in root.holders if (gains := one.changes()) is not None}:
                yield from self._walk_again(root, changes)
                is_stale = True
            root.snapshot = root.snapshot or snapshot_of(root.holders)
        if is_stale:
            self._settle(scope)

    def fills(self, test_modules: Iterable[str] | None = None) -> list[Fill]:
        """Since the last call. Of the modules that hold tests, only these are looked at; by default, all."""
        if test_modules is None:
            test_modules = self._test_modules
        scopes = [self._test_modules[path] for path in test_modules if path in self._test_modules]
        scopes = [scope for scope in (*scopes, *self._fixtures.values()) if scope.snapshot.has_changed()]
        for scope in [scope for group in self._groups if group.scopes for scope in group.changed()]:
            scopes.append(scope)
            scope.times_changed += 1
            if scope.times_changed == _RESTLESS:
                self._set_apart(scope)
        return [fill for scope in scopes for fill in self._fills(scope)]

    def report_strays(self) -> None:
        """Name the project's classes that have instances which no root reaches, as when a library keeps them."""
        watched = [root.claimed[key] for key, root in self._owners.items()]
        kinds = (kind for kind in strays(watched, self._module_names) if not issubclass(kind, type))
        bases = (address_of(base) for kind in kinds for base in kind.__mro__)
        self._journal.add(Strays(sorted({self._classes[base] for base in bases if base in self._classes})))
