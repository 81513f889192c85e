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


Node = tuple[str, str, Use]
_ANY_OWNER = "<attribute>"
_ABSENT = Part()
_PLAIN_BASES = frozenset(
    {"ABC", "Generic", "Protocol", *(name for name, value in vars(builtins).items() if isinstance(value, type))}
)


@dataclass
class Observed:
    """What a run saw outside any one test."""

    at_import: Mapping[str, Iterable[Node]] = field(default_factory=dict)
    """For each module, what ran, was opened or was imported while it was being imported."""
    opened_by: Mapping[Unit, Iterable[Unit]] = field(default_factory=dict)
    loaded_by_name: frozenset[str] = frozenset()
    """Modules that a framework imported, such as settings. Code that we cannot see reads their names."""
    unseen: frozenset[str] = frozenset()
    """Modules that were imported while nothing was watching."""


class Graph:
    def __init__(self, outlines: Mapping[str, Outline | None], modules: Modules, observed: Observed) -> None:
        self.outlines = outlines
        self.modules = modules
        self.observed = observed
        self._by_attribute: dict[str, list[Unit]] = defaultdict(list)
        self._writers: dict[Unit, list[str]] = defaultdict(list)
        self._mentioned: set[str] = set()
        self._mixed_in: set[str] = set()
        self._opaque: dict[Unit, bool] = {}
        self._stars: dict[str, list[str]] = {}
        self._resolved: dict[tuple[str, Chain], list[Unit]] = {}
        for path, found in outlines.items():
            for key, part in found.parts.items() if found else ():
                if part.is_data or ("." in key and not key.startswith(EXAMPLES)):
                    self._by_attribute[key.rpartition(".")[2]].append((path, key))
                if part.is_function:
                    for name in part.writes:
                        self._writers[path, name].append(key)
                if part.mixes:
                    self._mixed_in.update(chain[-1] for chain in part.header)
                self._mentioned |= part.attributes
        self._written_at_import: dict[str, set[str]] = defaultdict(set)
        for path in outlines:
            ran = (node[:2] for node in observed.at_import.get(path, ()) if node[2] is Use.RAN and node[1] != IMPORT)
            for name in (name for unit in ((path, IMPORT), *ran) for name in self.part(*unit).writes):
                self._written_at_import[name].add(path)

    def part(self, path: str, key: str) -> Part:
        found = self.outlines.get(path)
        return found.parts.get(key, _ABSENT) if found else _ABSENT

    def holds(self, node: Node) -> str | None:
        """The key that this node puts into a basis."""
        path, key, use = node
        if path == _ANY_OWNER:
            return None
        if use is Use.NEEDED:
            return EXISTS + key
        part = self.part(path, key)
        return EXISTS + key if use is Use.HELD and part.is_function and not (part.is_data or part.cached) else key

    def edges(self, node: Node) -> Iterator[Node]:
        path, key, use = node
        if path == _ANY_OWNER:
            yield from self._attribute(key, use)
        elif use <= Use.NEEDED:
            return
        elif key == IMPORT:
            yield from self._import(path)
        elif key == NAMES:
            yield from self._everything(path, use)
        else:
            part = self.part(path, key)
            if part.is_function:
                yield from self._function(path, key, part, use)
            if part.is_class:
                yield from self._class(path, key, part, use)
            if part.is_data:
                yield from self._data(path, key, part, use)
            if "." in key and part.imports and not part.is_function:
                yield from self.named(path, [(key.rpartition(".")[2],)], use, part)

    def _function(self, path: str, key: str, part: Part, use: Use) -> Iterator[Node]:
        if use < Use.RAN:
            if part.cached:
                yield path, key, Use.MAY_HAVE_RUN
            return
        remembers = use is Use.MAY_HAVE_RUN or part.keeps_state or part.cached
        inner = Use.MAY_HAVE_RUN if remembers else Use.NAMED
        yield path, IMPORT, Use.RAN
        if owner := key.rpartition(".")[0]:
            # A property of the same name would intercept what a method stores.
            yield from ((path, f"{owner}.{name}", Use.NEEDED) for name in part.writes)
        owner = key
        while owner := owner.rpartition(".")[0]:
            yield path, owner, Use.NAMED
            if part.reflects:
                yield from self._members(path, owner, Use.NAMED, every=True)
        yield from self.named(path, part.header, Use.HELD)
        yield from self.named(path, part.chains, inner, part)
        yield from self._imports(path, part)
        yield from self._attributes(part, inner)
        if ("globals",) in part.chains:
            yield path, NAMES, inner
        if remembers:
            yield from ((*unit, Use.ITSELF) for unit in self.observed.opened_by.get((path, key), ()))
        if part.reflects:
            for target, name, _ in self.named(path, part.chains, inner, part):
                yield from self._members(target, name, Use.NAMED, every=True)

    def _members(self, path: str, key: str, use: Use, every: bool) -> Iterator[Node]:
        part = self.part(path, key)
        if every and part.is_class:
            yield path, f"{key}.{NAMES}", Use.ITSELF
        for name in part.members:
            member = self.part(path, f"{key}.{name}")
            if not member.is_function:
                # A constant that no code names can only be there for code that we cannot see.
                if every or is_dunder(name) or name not in self._mentioned:
                    yield path, f"{key}.{name}", use
            elif is_dunder(name) and use is Use.MAY_HAVE_RUN:
                yield path, f"{key}.{name}", use

    def _class(self, path: str, key: str, part: Part, use: Use) -> Iterator[Node]:
        inner = use if use is Use.MAY_HAVE_RUN else Use.HELD
        yield from self.named(path, part.header, inner)
        yield from self._members(path, key, inner, part.reflects or key in self._mixed_in)
        if part.reflects:
            for target, name, _ in self.named(path, part.header, inner):
                yield from self._members(target, name, inner, every=True)

    def _data(self, path: str, key: str, part: Part, use: Use) -> Iterator[Node]:
        inner = Use.MAY_HAVE_RUN if use is Use.MAY_HAVE_RUN or part.cached else Use.HELD
        yield from self.named(path, part.chains, inner)
        yield from self._attributes(part, inner)
        if "." not in key:
            # A list of names, such as `__all__`, is of use only while the module has them.
            yield from ((path, name, Use.NEEDED) for name in part.attributes if self.part(path, name) is not _ABSENT)
        if use >= Use.NAMED and "." not in key:
            # An earlier test may have called one of these and left its mark.
            yield from ((path, writer, Use.MAY_HAVE_RUN) for writer in self._writers.get((path, key), ()))
            # So may a module that only other tests import, as when it fills a registry.
            yield from ((other, IMPORT, Use.RAN) for other in self._written_at_import.get(key, ()))

    def _attributes(self, part: Part, use: Use) -> list[Node]:
        known = self._by_attribute
        # A method that is only handed on never runs, yet taking it away breaks the code that names it.
        handed_on = [(_ANY_OWNER, name, Use.NEEDED) for name in part.handed_on if name in known]
        return handed_on + [(_ANY_OWNER, name, use) for name in part.attributes if name in known]

    def _attribute(self, name: str, use: Use) -> Iterator[Node]:
        """Without types, `x.name` may mean that member of any class, or that constant of any module."""
        for path, key in self._by_attribute[name]:
            part = self.part(path, key)
            if use is Use.MAY_HAVE_RUN and is_dunder(name):
                continue
            if use in (Use.MAY_HAVE_RUN, Use.NEEDED) or not part.is_function or (part.cached and use is Use.NAMED):
                yield path, key, use

    def _everything(self, path: str, use: Use) -> Iterator[Node]:
        if found := self.outlines.get(path):
            yield from self.named(path, [(key,) for key in found.parts if key.isidentifier()], use)
            yield from ((source, NAMES, use) for source in self._star_sources(path))

    def _import(self, path: str) -> Iterator[Node]:
        part = self.part(path, IMPORT)
        yield from ((package, IMPORT, Use.RAN) for package in self.modules.packages_of(path))
        yield from self._imports(path, part)
        yield from self.named(path, part.chains, Use.HELD)
        yield from self.named(path, part.header, Use.NEEDED)
        yield from self._attributes(part, Use.HELD)
        for key in part.derived:
            if self._is_opaque(path, key):
                yield path, key, Use.HELD
            else:
                yield path, key, Use.ITSELF
                yield from self.named(path, self.part(path, key).header, Use.ITSELF)
                yield from (
                    (path, f"{key}.{name}", Use.HELD) for name in self.part(path, key).members if is_dunder(name)
                )
        yield from self.observed.at_import.get(path, ())
        if path in self.observed.unseen:
            yield path, WHOLE, Use.ITSELF
        if path in self.observed.loaded_by_name:
            yield path, NAMES, Use.HELD

    def _is_opaque(self, path: str, key: str) -> bool:
        """Whether defining this class may hand its members to a metaclass, a decorator or a registry."""
        if (path, key) not in self._opaque:
            part = self.part(path, key)
            self._opaque[path, key] = True  # what a cycle of bases comes to
            hooked = part.customised or "__init_subclass__" in part.members or "__subclasses__" in self._mentioned
            self._opaque[path, key] = hooked or not all(self._is_plain_base(path, base) for base in part.bases)
        return self._opaque[path, key]

    def _is_plain_base(self, path: str, base: Chain) -> bool:
        parts = [(at, name, self.part(at, name)) for at, name, _ in self.named(path, [base], Use.HELD)]
        if any(part.is_data or part.is_function for _, _, part in parts):
            return False
        if classes := [(at, name) for at, name, part in parts if part.is_class]:
            return not any(self._is_opaque(*unit) for unit in classes)
        return base[-1] in _PLAIN_BASES

    def _imports(self, path: str, part: Part) -> Iterator[Node]:
        for _, module, attribute in part.imports:
            name = self.modules.absolute(path, module)
            yield from ((loaded, IMPORT, Use.RAN) for loaded in self.modules.loaded_by(f"{name}.{attribute}"))
            if source := self.modules.path(name):
                if attribute == "*":
                    yield source, NAMES, Use.ITSELF
                    yield source, "__all__", Use.ITSELF
                elif attribute.isidentifier():
                    yield source, attribute, Use.NEEDED
            if not source or (attribute.isidentifier() and self.part(source, attribute) is _ABSENT):
                # An optional module, such as local settings, changes things by coming to exist.
                missing = self.modules.would_be(f"{name}.{attribute}" if source else name)
                yield from ((candidate, IMPORT, Use.NEEDED) for candidate in missing)

    def _star_sources(self, path: str) -> list[str]:
        if path not in self._stars:
            starred = (module for name, module, _ in self.part(path, IMPORT).imports if name == "*")
            sources = (self.modules.path(self.modules.absolute(path, module)) for module in starred)
            self._stars[path] = list(filter(None, sources))
        return self._stars[path]

    def named(self, path: str, chains: Iterable[Chain], use: Use, scope: Part = _ABSENT) -> list[Node]:
        """The parts that dotted names lead to, through any number of project imports."""
        steps = [(path, chain) for chain in chains]
        for _, chain in list(steps) if scope.imports else ():
            steps += self._through(path, chain, scope)
        for step in steps:
            if step not in self._resolved:
                self._resolved[step] = list(self._resolve(step))
        return [(at, key, use) for step in steps for at, key in self._resolved[step]]

    def _resolve(self, start: tuple[str, Chain]) -> Iterator[Unit]:
        pending, seen = [start], set()
        while pending:
            step = at, chain = pending.pop()
            if step in seen or len(chain) > 32:
                continue
            seen.add(step)
            if not chain:
                # The module itself is handed on, so any of its names may be read.
                yield at, NAMES
                continue
            key, part = chain[0], self.part(at, chain[0])
            yield at, key
            pending += self._through(at, chain, part) if part.imports and not part.is_function else ()
            pending += [(source, chain) for source in self._star_sources(at)] if part is _ABSENT else ()
            for name in chain[1:]:
                if not part.is_class:
                    break
                key = f"{key}.{name}"
                part = self.part(at, key)
                yield at, key

    def _through(self, path: str, chain: Chain, part: Part) -> Iterator[tuple[str, Chain]]:
        """Where the rest of a dotted name is looked up, if `part` imports its first word."""
        for name, module, attribute in part.imports:
            if name == chain[0]:
                module = name if attribute == "." else self.modules.absolute(path, module)
                rest = (attribute, *chain[1:]) if attribute.isidentifier() else chain[1:]
                while self.modules.knows(module):
                    if source := self.modules.path(module):
                        yield source, rest
                    if not rest:
                        break
                    module, rest = f"{module}.{rest[0]}", rest[1:]
