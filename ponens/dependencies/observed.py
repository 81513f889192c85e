"""The graph of a run that was watched. Where `Graph` has to presume, this one goes by what was seen."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from typing import Protocol

from ponens.dependencies.graph import ANY_OWNER, Graph, Node, Observed, Use
from ponens.source.modules import Modules
from ponens.source.outline import EXAMPLES, EXISTS, IMPORT, NAMES, Outline, Part, is_dunder
from ponens.trace.store import Unit

STATE = "~"
"""Before a key: the state behind that part, which leads to the code that filled it."""
_OWN_STATE = "~~"
"""The same, less the state of others that it leads to."""
LOADER = ANY_OWNER, "<any module>"
"""Code that gets hold of a module by its name may read a constant of any module."""
_LOADERS = frozenset({"import_module", "__import__", "modules", "module", "getmodule", "importorskip", "reload"})
_SEEN = (Use.RAN_AT_IMPORT, Use.RAN_IN_TEST)


class SharedState(Protocol):
    """What a run saw of the state that outlives a test."""

    def behind(self, unit: Unit, use: Use) -> Iterable[Node]:
        """The code that filled the state of a part."""

    def was_filled(self, unit: Unit) -> bool: ...

    def shared_by(self, unit: Unit) -> Iterable[Unit]:
        """The parts whose state it leads to."""

    def by_attribute(self, name: str) -> Iterable[Unit]:
        """What `x.name` may mean, other than a member of a class whose state is watched."""


class ObservedGraph(Graph):
    """A cache leads to what filled it. An attribute's name leads nowhere, until `Attributes` resolves it for a test."""

    state: SharedState

    def __init__(
        self, outlines: Mapping[str, Outline | None], modules: Modules, observed: Observed, ever_ran: Container[Unit]
    ) -> None:
        super().__init__(outlines, modules, observed)
        self._ever_ran = ever_ran
        self._meanings: dict[str, dict[Unit, list[Node]]] = {}
        self._mentions: dict[tuple[str, Use], Node | None] = {}
        self.new_mentions = [LOADER[1]]
        """Those that `Attributes` has yet to take in."""

    def _may_answer_unrun(self, part: Part) -> bool:
        return part.is_hook

    def _may_remember(self, part: Part) -> bool:
        return part.is_hook

    def _earlier_writers(self, path: str, key: str) -> Iterable[str]:
        return ()

    def expected_keys(self, path: str) -> int:
        if path == ANY_OWNER:
            return 256
        return super().expected_keys(path)

    def holds(self, node: Node) -> str | None:
        path, key, use = node
        if path == ANY_OWNER:
            return key
        if use in _SEEN:
            return None
        if use is Use.HELD and (path, key) in self._ever_ran and not self.part(path, key).is_data:
            # Its decorator has left it to run as it is written, where a compiler would not have.
            return EXISTS + key
        return super().holds(node)

    def edges(self, node: Node) -> list[Node]:
        path, key, use = node
        if path == ANY_OWNER:
            return []
        if use in _SEEN and key.startswith(_OWN_STATE):
            return list(self.state.behind((path, key[2:]), use))
        if use in _SEEN and key.startswith(STATE):
            return self._state(path, key[1:], use)
        if use is Use.RAN_IN_TEST and key == IMPORT:
            # Imported only once tests were running, it may have met what they had filled.
            ran = (node for node in self.observed.at_import.get(path, ()) if node[2] in _SEEN or node[1] == IMPORT)
            return [(path, key, Use.RAN), *self._states_met(path, key, use), *((at, name, use) for at, name, _ in ran)]
        if use in _SEEN:
            return [(path, key, Use.RAN), *self._states_met(path, key, use)]
        if key == IMPORT and use >= Use.HELD:
            return [*super().edges(node), *self._states_met(path, key, Use.RAN_AT_IMPORT)]
        return super().edges(node)

    def _function(self, path: str, key: str, part: Part, use: Use) -> list[Node]:
        found = super()._function(path, key, part, use)
        if use is Use.RAN and not part.reflects:
            # Whatever comes to be called through a module that is merely handed on is seen to run.
            for position, (at, name, how) in enumerate(found):
                if name == NAMES and how is Use.NAMED and ("globals",) not in part.chains:
                    found[position] = at, name, Use.HELD
        return found

    # Shared state.

    def states_of(self, named: Iterable[Node], use: Use) -> list[Node]:
        return [(path, STATE + key, use) for path, key, _ in named]

    def _states_named(self, path: str, part: Part, use: Use) -> list[Node]:
        found: list[Node] = []
        for at, name in self.parts_named(path, part.chains, part):
            if name == NAMES and not part.reflects:
                continue  # Whoever gets the module names what it takes from it.
            # Adding to a registry takes nothing out of it.
            only_adds = name in part.writes and part.is_function and not (part.gives_values or part.calls_values)
            if only_adds:
                found.append((at, _OWN_STATE + name, use))
            else:
                found.append((at, STATE + name, use))
        return found

    def _states_met(self, path: str, key: str, use: Use) -> list[Node]:
        part = self.part(path, key)
        found = self._states_named(path, part, use)
        if use is Use.RAN_IN_TEST and part.header:
            # Its defaults, and a test's parameters.
            found += self.states_of(
                (node for node in self.named(path, part.header, Use.HELD) if self.part(*node[:2]).is_data), use
            )
        found += ((path, STATE + own, use) for own in {key, key.partition(".")[0]})
        for name in part.attributes:
            # `module.name` has been resolved already.
            meant = (unit for unit in self.state.by_attribute(name) if "." in unit[1] or name in part.of_values)
            found += ((at, STATE + member, use) for at, member in meant)
        if use is Use.RAN_IN_TEST and part.imports and key != IMPORT:
            late = (node[0] for node in self._imports(path, part) if node[0] in self.observed.imported_late)
            found += ((module, IMPORT, use) for module in late)
        if ("globals",) in part.chains:
            found.append((path, STATE + NAMES, use))
        return found

    def _state(self, path: str, key: str, use: Use) -> list[Node]:
        if key == NAMES:
            return self.states_of(self._everything(path, Use.NAMED), use)
        found = []
        if self.state.was_filled((path, key)):
            found.append((path, _OWN_STATE + key, use))
        found += ((at, STATE + name, use) for at, name in self.state.shared_by((path, key)))
        if (part := self.part(path, key)).is_data:
            found += self.states_of(self.named(path, part.chains, Use.HELD), use)
        return found

    # Attributes.

    def _members_called(self, name: str, use: Use) -> Iterator[tuple[Unit, Node]]:
        for path, key, part in self._by_attribute[name]:
            owner = key.rpartition(".")[0]
            if key.startswith(EXAMPLES) or (part.is_function and use in (Use.HELD, Use.NAMED)):
                continue
            if not owner:
                yield LOADER, (path, key, use)
            elif part.is_function or use is Use.MAY_HAVE_RUN or not self._has_every_constant(path, owner):
                yield (path, owner), (path, key, use)

    def _has_every_constant(self, path: str, key: str) -> bool:
        """Whether any use of the class depends on all its constants anyway."""
        return self.part(path, key).reflects or key in self._mixed_in

    def _mention(self, name: str, use: Use) -> Node | None:
        """The node that stands for `x.name`, unless that can mean nothing of the project."""
        if (name, use) not in self._mentions:
            key = f"{use.value}{name}"
            meanings: dict[Unit, list[Node]] = defaultdict(list)
            if not (use is Use.MAY_HAVE_RUN and is_dunder(name)):
                for owner, member in self._members_called(name, use):
                    meanings[owner].append(member)
            self._mentions[name, use] = None
            if meanings:
                self._mentions[name, use], self._meanings[key] = (ANY_OWNER, key, Use.ITSELF), meanings
                self.new_mentions.append(key)
        return self._mentions[name, use]

    def meanings(self, mention: str) -> Mapping[Unit, list[Node]]:
        """What a mention means if each of these owners is in use."""
        return self._meanings.get(mention, {})

    def mentioned(self, names: Iterable[str], use: Use) -> list[Node]:
        known = self._by_attribute
        return [node for name in names if name in known and (node := self._mention(name, use))]

    def _attributes(self, part: Part, use: Use) -> list[Node]:
        # A method that is only handed on never runs, yet taking it away breaks the code that names it.
        found = self.mentioned(part.attributes, use) + self.mentioned(part.handed_on, Use.NEEDED)
        if not (_LOADERS.isdisjoint(part.attributes) and _LOADERS.isdisjoint(part.calls)):
            found.append((*LOADER, Use.ITSELF))
        return found
