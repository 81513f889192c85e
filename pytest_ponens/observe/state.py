"""Noticing when state that outlives a test gains something, as a cache or a registry does when it is filled."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from types import FunctionType, ModuleType
from typing import Any

from ponens.source.outline import is_dunder
from ponens.trace.store import Unit
from pytest_ponens.compat import address_of
from pytest_ponens.journal import Fill, Journal, Shares, UnwatchedState
from pytest_ponens.observe.contents import is_stateless
from pytest_ponens.observe.holders import Holder, Names, snapshot_of
from pytest_ponens.observe.roots import Owners, StateRoot, attributes_of
from pytest_ponens.observe.snapshots import Snapshot
from pytest_ponens.observe.strays import strays

_GROUP_SIZE = 24
"""How many modules are compared in one step."""
_RESTLESS = 3
"""A module that has changed this often is compared by itself, and no longer upsets its group."""


class _Scope:
    """The roots of one module. A fixture has a scope of its own, with one name."""

    def __init__(self, path: str, namespace: dict[str, Any]) -> None:
        self.path = path
        self.names = Holder(namespace, "class", ())
        self.roots: dict[str, StateRoot] = {}
        self.snapshot = snapshot_of(())
        self.times_changed = 0

    def holders(self) -> Iterator[Holder]:
        return chain([self.names], *(root.holders for root in self.roots.values()))


class _ScopeGroup:
    """Some scopes that are compared together, since most tests change none of them."""

    def __init__(self) -> None:
        self.scopes: dict[str, _Scope] = {}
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
    """Keeps the roots of every project module and shared fixture, and finds those that have changed."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._owners = Owners()
        self._module_names: set[object] = set()
        self._groups: list[_ScopeGroup] = []
        self._places: dict[str, _ScopeGroup] = {}
        self._test_modules: dict[str, _Scope] = {}
        self._fixtures: dict[object, _Scope] = {}
        self._found: list[Fill] = []
        """Since `fills` was last called."""

    # What is watched.

    def watch(self, path: str, namespace: dict[str, Any]) -> None:
        """A module whose import has just ended."""
        self._module_names.add(namespace.get("__name__"))
        if group := self._places.pop(path, None):
            group.snapshot = None
            earlier = group.scopes.pop(path)
            functions = (name for name, value in earlier.names.before.items() if type(name) is str and callable(value))
            self._owners.abandoned.update((path, name) for name in (*earlier.roots, *functions))
            self._release(earlier)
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
            root = StateRoot((scope.path, name), value)
            if issubclass(type(value), type) and vars(value).get("__module__") == namespace.get("__name__"):
                # Before any instance is met, so that it is seen to share the state of its class.
                self._owners.classes.setdefault(address_of(value), root.unit)
            roots.append(root)
        for root in roots:
            self._owners.walk(root, {})
            if root.claimed:
                scope.roots[root.unit[1]] = root

    def _release(self, scope: _Scope) -> None:
        for root in scope.roots.values():
            self._found += self._owners.release(root)
        self._hand_over()

    def _settle(self, scope: _Scope) -> None:
        scope.snapshot = snapshot_of(scope.holders())
        if self._owners.new_shares:
            self._journal.add(Shares(self._owners.new_shares))
            self._owners.new_shares = []

    def _scopes_with(self, path: str, name: str) -> list[_Scope]:
        scopes = [scope for scope in self._fixtures.values() if scope.path == path]
        if group := self._places.get(path):
            scopes.append(group.scopes[path])
        if path in self._test_modules:
            scopes.append(self._test_modules[path])
        return [scope for scope in scopes if name in scope.names.before]

    def _hand_over(self) -> None:
        """Watch what one root has let go for the others that still lead to it."""
        done: set[Unit] = set()
        while heirs := self._owners.heirs - done:
            done |= heirs
            by_scope: dict[_Scope, list[str]] = defaultdict(list)
            for path, name in sorted(heirs):
                for scope in self._scopes_with(path, name):
                    by_scope[scope].append(name)
            for scope, names in by_scope.items():
                self._inherit(scope, names)
        self._owners.heirs.clear()

    def _inherit(self, scope: _Scope, names: list[str]) -> None:
        # Its new snapshot would hide whatever else has changed in it.
        self._look_at(scope)
        for name in names:
            if name in scope.roots:
                self._found += self._owners.fills(scope.roots[name], is_heir=True) or ()
            elif name in scope.names.before:
                self._add_roots(scope, [name])
        self._settle(scope)
        if group := self._places.get(scope.path):
            group.snapshot = None

    # What has changed.

    def _rebind(self, scope: _Scope, gained: list[str]) -> None:
        before = scope.names.before
        scope.names = Holder(scope.names.value, "class", ())
        now = scope.names.before
        for name in [name for name in scope.roots if now.get(name, scope) is not before.get(name)]:
            self._found += self._owners.release(scope.roots.pop(name))
        gained = [name for name in gained if name in now and type(now[name]) is not ModuleType]
        self._add_roots(scope, gained)
        for name in gained:
            inner: Names = ()
            if name in scope.roots:
                inner = attributes_of(scope.roots[name].holders)
            self._found.append(Fill((scope.path, name), (name,), inner))

    def _look_at(self, scope: _Scope) -> None:
        is_stale = False
        if (rebound := scope.names.changes()) is not None:
            self._rebind(scope, [name for (name,) in rebound])
            is_stale = True
        for root in scope.roots.values():
            if (fills := self._owners.fills(root)) is not None:
                self._found += fills
                is_stale = True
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
        for scope in scopes:
            self._look_at(scope)
        self._hand_over()
        found, self._found = self._found, []
        return found

    def report_unwatched(self) -> None:
        """Say where a fill may have gone unseen, as in instances that no root reaches because a library keeps them."""
        classes = self._owners.classes
        kinds = (kind for kind in strays(self._owners.watched(), self._module_names) if not issubclass(kind, type))
        bases = (address_of(base) for kind in kinds for base in kind.__mro__)
        owners = self._owners.abandoned.union(classes[base] for base in bases if base in classes)
        large = self._owners.large
        large.finish()
        self._journal.add(UnwatchedState(sorted(owners), large.met, large.overwritten))
