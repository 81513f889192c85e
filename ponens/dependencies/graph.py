"""What running a function depends on, beyond the code that was seen to run.

Observation is a lower bound: constants do not run, and neither does a function whose result is remembered.
The graph adds them. Each node is a part together with the way in which it is used.
"""

import builtins
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import IntEnum

from ponens.source.modules import Modules
from ponens.source.outline import EXAMPLES, EXISTS, IMPORT, NAMES, WHOLE, Outline, Part, is_dunder
from ponens.source.spelling import Chain
from ponens.trace.store import Unit


class Use(IntEnum):
    """How a part is depended on. The order matters: a later use draws in more than an earlier one."""

    ITSELF = 0
    """The part alone."""
    NEEDED = 1
    """It has to exist, or an import fails."""
    HELD = 2
    """Module-level or class-level code refers to it. A function's body counts only where it runs."""
    NAMED = 3
    """Code that ran names it."""
    RAN = 4
    MAY_HAVE_RUN = 5
    """It may have run earlier, for a result that is remembered. All that it could call counts."""
    RAN_AT_IMPORT = 6
    """It was seen to run, and may have met state that imports had filled. Only `ObservedGraph` knows this."""
    RAN_IN_TEST = 7
    """The same, with state that other tests had filled as well."""


Node = tuple[str, str, Use]
# Looking a member up on its enumeration is slow enough to show here.
_ITSELF, _NEEDED, _HELD, _NAMED, _RAN, _MAY_HAVE_RUN, *_ = Use
ANY_OWNER = "<attribute>"
_ABSENT = Part()
_PLAIN_CLASSES = frozenset(
    {"ABC", "Generic", "Protocol", *(name for name, value in vars(builtins).items() if isinstance(value, type))}
)


@dataclass(frozen=True)
class Observed:
    """What a run saw outside any one test."""

    at_import: Mapping[str, list[Node]] = field(default_factory=dict)
    """For each module, what ran, was opened or was imported while it was being imported."""
    opened_by: Mapping[Unit, Iterable[Unit]] = field(default_factory=dict)
    loaded_by_name: frozenset[str] = frozenset()
    """Modules that a framework imported, such as settings. Code that we cannot see reads their names."""
    unseen: frozenset[str] = frozenset()
    """Modules that were imported while nothing was watching."""
    imported_late: frozenset[str] = frozenset()
    """Modules that a test was the first to import."""


class Graph:
    """The parts of a project's modules, and what each use of one leads to. Edges are computed on demand."""

    def __init__(self, outlines: Mapping[str, Outline | None], modules: Modules, observed: Observed) -> None:
        self.outlines = outlines
        self.modules = modules
        self.observed = observed
        self._by_attribute: dict[str, list[tuple[str, str, Part]]] = defaultdict(list)
        self._writers: dict[Unit, list[str]] = defaultdict(list)
        self._mentioned: set[str] = set()
        self._mixed_in: set[str] = set()
        self._opaque: dict[Unit, bool] = {}
        self._stars: dict[str, list[str]] = {}
        self._suppliers: dict[str, dict[str, list[str]]] = {}
        self._resolved: dict[str, dict[Chain, tuple[Unit, ...]]] = defaultdict(dict)
        for path, found in outlines.items():
            if not found:
                continue
            for key, part in found.parts.items():
                if part.is_data or ("." in key and not key.startswith(EXAMPLES)):
                    self._by_attribute[key.rpartition(".")[2]].append((path, key, part))
                if part.is_function:
                    for name in part.writes:
                        self._writers[path, name].append(key)
                if part.mixes:
                    self._mixed_in.update(chain[-1] for chain in part.header)
                self._mentioned |= part.attributes
        self._written_at_import: dict[str, set[str]] = defaultdict(set)
        for path in outlines:
            ran = (node[:2] for node in observed.at_import.get(path, ()) if node[2] >= _RAN and node[1] != IMPORT)
            for name in (name for unit in ((path, IMPORT), *ran) for name in self.part(*unit).writes):
                self._written_at_import[name].add(path)

    def forget(self) -> None:
        """Free the names that were resolved so far."""
        self._resolved.clear()
        self._suppliers.clear()

    def part(self, path: str, key: str) -> Part:
        if found := self.outlines.get(path):
            return found.parts.get(key, _ABSENT)
        return _ABSENT

    def functions(self) -> Iterator[tuple[Unit, Part]]:
        for path, outline in self.outlines.items():
            if outline:
                yield from (((path, key), part) for key, part in outline.parts.items() if part.is_function)

    def constants(self, name: str) -> list[Unit]:
        """The constants of any class that have this name."""
        return [(path, key) for path, key, part in self._by_attribute.get(name, ()) if part.is_data and "." in key]

    def expected_keys(self, path: str) -> int:
        """Roughly: its parts, their existence, and names that it does not have."""
        if found := self.outlines.get(path):
            return 2 * len(found.parts) + 24
        return 2

    def holds(self, node: Node) -> str | None:
        """The key that this node adds to the dependencies."""
        path, key, use = node
        if path == ANY_OWNER:
            return None
        if use is _NEEDED:
            return EXISTS + key
        if use is _HELD and (part := self.part(path, key)).is_function and not (part.is_data or part.cached):
            return EXISTS + key
        return key

    def edges(self, node: Node) -> list[Node]:
        path, key, use = node
        if path == ANY_OWNER:
            return self._attribute(key, use)
        if use <= _NEEDED:
            return []
        if key == IMPORT:
            return self._import(path)
        if key == NAMES:
            return self._everything(path, use)
        part = self.part(path, key)
        found: list[Node] = []
        if part.is_function:
            found = self._function(path, key, part, use)
        if part.is_class:
            found += self._class(path, key, part, use)
        if part.is_data:
            found += self._data(path, key, part, use)
        if part.imports and "." in key and not part.is_function:
            found += self.named(path, [(key.rpartition(".")[2],)], use, part)
        return found

    def _may_answer_unrun(self, part: Part) -> bool:
        """Whether to presume that using it gives a result which was computed earlier."""
        return part.cached

    def _may_remember(self, part: Part) -> bool:
        return part.cached or part.keeps_state

    def _earlier_writers(self, path: str, key: str) -> Iterable[str]:
        """The functions that are presumed to have left their mark on a module-level name."""
        return self._writers.get((path, key), ())

    def _function(self, path: str, key: str, part: Part, use: Use) -> list[Node]:
        if use < _RAN:
            if self._may_answer_unrun(part):
                return [(path, key, _MAY_HAVE_RUN)]
            return []
        remembers = use is _MAY_HAVE_RUN or self._may_remember(part)
        inner = _NAMED
        if remembers:
            inner = _MAY_HAVE_RUN
        named = self.named(path, part.chains, inner, part)
        found = [(path, IMPORT, _RAN), *named, *self._attributes(part, inner)]
        owner = key.rpartition(".")[0]
        if owner and part.writes:
            # A property of the same name would intercept what a method stores.
            found += [(path, f"{owner}.{name}", _NEEDED) for name in part.writes]
        while owner:
            found.append((path, owner, _NAMED))
            if part.reflects:
                found += self._members(path, owner, _NAMED, every=True)
            owner = owner.rpartition(".")[0]
        if part.header:
            found += self.named(path, part.header, _HELD)
        if part.imports:
            found += self._imports(path, part)
        if ("globals",) in part.chains:
            found.append((path, NAMES, inner))
        if remembers and (path, key) in self.observed.opened_by:
            found += [(*unit, _ITSELF) for unit in self.observed.opened_by[path, key]]
        if part.reflects:
            found += self._every_member(named, _NAMED)
        return found

    def _every_member(self, owners: list[Node], use: Use) -> list[Node]:
        return [member for path, key, _ in owners for member in self._members(path, key, use, every=True)]

    def _members(self, path: str, key: str, use: Use, every: bool) -> list[Node]:
        part = self.part(path, key)
        found: list[Node] = []
        if every and part.is_class:
            found.append((path, f"{key}.{NAMES}", _ITSELF))
        for name in part.members:
            member = f"{key}.{name}"
            if not self.part(path, member).is_function:
                # A constant that no code names can only be there for code that we cannot see.
                if every or name not in self._mentioned or is_dunder(name):
                    found.append((path, member, use))
            elif use is _MAY_HAVE_RUN and is_dunder(name):
                found.append((path, member, use))
        return found

    def _class(self, path: str, key: str, part: Part, use: Use) -> list[Node]:
        inner = _HELD
        if use is _MAY_HAVE_RUN:
            inner = _MAY_HAVE_RUN
        named = self.named(path, part.header, inner)
        found = named + self._members(path, key, inner, part.reflects or key in self._mixed_in)
        if part.reflects:
            found += self._every_member(named, inner)
        return found

    def _data(self, path: str, key: str, part: Part, use: Use) -> list[Node]:
        inner = _HELD
        if use is _MAY_HAVE_RUN or self._may_answer_unrun(part):
            inner = _MAY_HAVE_RUN
        found = self.named(path, part.chains, inner) + self._attributes(part, inner)
        if "." not in key:
            # A list of names, such as `__all__`, is of use only while the module has them.
            found += [(path, name, _NEEDED) for name in part.attributes if self.part(path, name) is not _ABSENT]
        if use >= _NAMED and "." not in key:
            found += [(path, writer, _MAY_HAVE_RUN) for writer in self._earlier_writers(path, key)]
            # A module that only other tests import may have filled it, as with a registry.
            found += [(other, IMPORT, _RAN) for other in self._written_at_import.get(key, ())]
        return found

    def _attributes(self, part: Part, use: Use) -> list[Node]:
        known = self._by_attribute
        found = [(ANY_OWNER, name, use) for name in part.attributes if name in known]
        if part.handed_on:
            # A method that is only handed on never runs, yet taking it away breaks the code that names it.
            found += [(ANY_OWNER, name, _NEEDED) for name in part.handed_on if name in known]
        return found

    def _attribute(self, name: str, use: Use) -> list[Node]:
        """Without types, `x.name` may mean that member of any class, or that constant of any module."""
        if use is _MAY_HAVE_RUN and is_dunder(name):
            return []
        every = use is _MAY_HAVE_RUN or use is _NEEDED
        return [
            (path, key, use)
            for path, key, part in self._by_attribute[name]
            if every or not part.is_function or (part.cached and use is _NAMED)
        ]

    def _everything(self, path: str, use: Use) -> list[Node]:
        if not (found := self.outlines.get(path)):
            return []
        own = self.named(path, [(key,) for key in found.parts if key.isidentifier()], use)
        return own + [(source, NAMES, use) for source in self._star_sources(path)]

    def _import(self, path: str) -> list[Node]:
        part = self.part(path, IMPORT)
        found = [(package, IMPORT, _RAN) for package in self.modules.packages_of(path)]
        found += self._imports(path, part)
        found += self.named(path, part.chains, _HELD)
        found += self.named(path, part.header, _NEEDED)
        found += self._attributes(part, _HELD)
        for key in part.derived:
            if self._is_opaque(path, key):
                found.append((path, key, _HELD))
            else:
                derived = self.part(path, key)
                found += [(path, key, _ITSELF), *self.named(path, derived.header, _ITSELF)]
                found += [(path, f"{key}.{name}", _HELD) for name in derived.members if is_dunder(name)]
        found += self.observed.at_import.get(path, ())
        if path in self.observed.unseen:
            found.append((path, WHOLE, _ITSELF))
        if path in self.observed.loaded_by_name:
            found.append((path, NAMES, _HELD))
        return found

    def _is_opaque(self, path: str, key: str) -> bool:
        """Whether defining this class may hand its members to a metaclass, a decorator or a registry."""
        if (path, key) not in self._opaque:
            part = self.part(path, key)
            self._opaque[path, key] = True  # what a cycle of base classes comes to
            hooked = part.customised or "__init_subclass__" in part.members or "__subclasses__" in self._mentioned
            self._opaque[path, key] = hooked or not all(self._is_plain_base(path, base) for base in part.bases)
        return self._opaque[path, key]

    def _is_plain_base(self, path: str, base: Chain) -> bool:
        parts = [(at, name, self.part(at, name)) for at, name in self.parts_named(path, [base])]
        if any(part.is_data or part.is_function for _, _, part in parts):
            return False
        if classes := [(at, name) for at, name, part in parts if part.is_class]:
            return not any(self._is_opaque(*unit) for unit in classes)
        return base[-1] in _PLAIN_CLASSES

    def _imports(self, path: str, part: Part) -> Iterator[Node]:
        for _, module, attribute in part.imports:
            name = self.modules.absolute(path, module)
            yield from ((loaded, IMPORT, _RAN) for loaded in self.modules.loaded_by(f"{name}.{attribute}"))
            if source := self.modules.path(name):
                if attribute == "*":
                    yield source, NAMES, _ITSELF
                    yield source, "__all__", _ITSELF
                elif attribute.isidentifier():
                    yield source, attribute, _NEEDED
            if not source or (attribute.isidentifier() and self.part(source, attribute) is _ABSENT):
                # An optional module, such as local settings, changes things by coming to exist.
                missing = self.modules.would_be(f"{name}.{attribute}" if source else name)
                yield from ((candidate, IMPORT, _NEEDED) for candidate in missing)

    def _star_sources(self, path: str) -> list[str]:
        if path not in self._stars:
            starred = (module for name, module, _ in self.part(path, IMPORT).imports if name == "*")
            sources = (self.modules.path(self.modules.absolute(path, module)) for module in starred)
            self._stars[path] = list(filter(None, sources))
        return self._stars[path]

    def _starred(self, path: str) -> dict[str, list[str]]:
        """The modules that supply each name through `import *`. One that comes to do so changes the import itself."""
        if path not in self._suppliers:
            found = self._suppliers[path] = defaultdict(list)
            pending, seen = list(self._star_sources(path)), {path}
            while pending:
                if (source := pending.pop()) not in seen:
                    seen.add(source)
                    pending += self._star_sources(source)
                    for name in getattr(self.outlines.get(source), "parts", ()):
                        found[name].append(source)
        return self._suppliers[path]

    def named(self, path: str, chains: Iterable[Chain], use: Use, scope: Part = _ABSENT) -> list[Node]:
        return [(at, key, use) for at, key in self.parts_named(path, chains, scope)]

    def parts_named(self, path: str, chains: Iterable[Chain], scope: Part = _ABSENT) -> list[Unit]:
        """The parts that dotted names lead to, through any number of project imports."""
        known = self._resolved[path]
        found: list[Unit] = []
        for chain in chains:
            if chain not in known:
                known[chain] = self._resolve(path, chain)
            found += known[chain]
            if scope.imports:
                for source, rest in self._through(path, chain, scope):
                    found += self.parts_named(source, [rest])
        return found

    def _resolve(self, path: str, chain: Chain) -> tuple[Unit, ...]:
        pending, seen = [(path, chain)], set()
        found: list[Unit] = []
        while pending:
            step = at, chain = pending.pop()
            if step in seen or len(chain) > 32:
                continue
            seen.add(step)
            if not chain:
                # The module itself is handed on, so any of its names may be read.
                found.append((at, NAMES))
                continue
            key, part = chain[0], self.part(at, chain[0])
            found.append((at, key))
            if part is _ABSENT:
                pending += [(source, chain) for source in self._starred(at).get(key, ())]
            elif part.imports and not part.is_function:
                pending += self._through(at, chain, part)
            if not part.is_class:
                continue
            for name in chain[1:]:
                key = f"{key}.{name}"
                found.append((at, key))
                if not self.part(at, key).is_class:
                    break
        return tuple(found)

    def _through(self, path: str, chain: Chain, part: Part) -> Iterator[tuple[str, Chain]]:
        """Where the rest of a dotted name is looked up, if `part` imports its first word."""
        for name, module, attribute in part.imports:
            if name == chain[0]:
                module = name if attribute == "." else self.modules.absolute(path, module)
                rest = chain[1:]
                if attribute.isidentifier():
                    rest = (attribute, *rest)
                while self.modules.knows(module):
                    if source := self.modules.path(module):
                        yield source, rest
                    if not rest:
                        break
                    module, rest = f"{module}.{rest[0]}", rest[1:]
