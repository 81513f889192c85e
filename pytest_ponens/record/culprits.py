"""Which of the names that were replaced during a case are patches by test-side code, and where they come from."""

import builtins
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from ponens.dependencies.bits import Bits
from ponens.redaction import Redactor
from ponens.trace.store import Patch, Unit
from pytest_ponens.journal import Replaced, Watched
from pytest_ponens.record.dependencies import CaseDependencies


class Culprits:
    """Tells patches by test code from the product's own changes of state, and finds the line behind each."""

    def __init__(self, dependencies: CaseDependencies, redactor: Redactor) -> None:
        self._dependencies = dependencies
        self._redactor = redactor
        self._culprits: dict[str, tuple[str, int, str] | None] = {}
        # What the product changes stays changed, so each later case asks about it again.
        self._is_patch: dict[tuple[Replaced, bool], bool] = {}
        self._asked: object = None
        self._answer: list[Replaced] = []

    @cached_property
    def _mentions(self) -> dict[tuple[bool, str], set[str]]:
        """The names that product code and test-side code write, and that they mention at all."""
        found: dict[tuple[bool, str], set[str]] = defaultdict(set)
        for path, outline in self._dependencies.outlines.items():
            if not outline:
                continue
            test_side = self._dependencies.test_side(path)
            for part in outline.parts.values():
                found[test_side, "writes"] |= part.writes
                if test_side:
                    found[True, "mentions"].update(part.attributes, (chain[0] for chain in part.chains))
        for outline in filter(None, self._dependencies.outlines.values()):
            for key, part in outline.parts.items():
                if part.sets_global and key in found[True, "mentions"]:
                    found[True, "sets"] |= part.writes - part.counts
        return found

    def _is_used(self, unit: Unit, used: list[Bits]) -> bool:
        path, key = unit
        owner = key.rpartition(".")[0]
        # A replaced method never runs, so it is enough that its class is used.
        return self._dependencies.has(used, path, key) or bool(owner and self._dependencies.has(used, path, owner))

    def _comes_from_tests(self, replaced: Replaced, left: bool) -> bool:
        """Whether test-side code, rather than the product, is behind a change to a name."""
        dependencies, (path, key) = self._dependencies, replaced.unit
        name = key.rpartition(".")[2]
        is_new = not dependencies.graph.part(path, key).line
        written = name in self._mentions[True, "writes"]
        if dependencies.test_side(path):
            # Tests fill their own lists and dictionaries all the time; only a rebound name is telling.
            return written and not is_new and not replaced.in_place
        # Calling the product's own setter, and not setting it back, is a patch by other means.
        if written or replaced.from_tests or (left and name in self._mentions[True, "sets"]):
            return True
        if name in self._mentions[False, "writes"] or (is_new and not hasattr(builtins, name)):
            return False
        return not replaced.in_place or name in self._mentions[True, "mentions"]

    def _culprit(self, name: str) -> tuple[str, int, str] | None:
        """A test-side line that writes the name, for the reviewer to start from."""
        if name not in self._culprits:
            word = re.compile(rf"\b{re.escape(name)}\b")
            writing = re.compile(
                rf"patch|set(attr|item)|del|{re.escape(name)}\S* *[-+|]?=[^=]|{re.escape(name)}\.\w+\("
            )
            parts = (
                (path, part.line)
                for path, outline in self._dependencies.outlines.items()
                if outline and self._dependencies.test_side(path)
                for part in outline.parts.values()
                if name in part.writes
            )
            lines = (
                (path, number, self._redactor.message(line))
                for path, start in parts
                for number, line in enumerate(self._dependencies.inputs.text(path).splitlines(), 1)
                if number >= start and word.search(line) and writing.search(line)
            )
            self._culprits[name] = next(lines, None)
        return self._culprits[name]

    def _patches(self, watched: Watched) -> list[Replaced]:
        if (asked := (watched.replaced, watched.restored)) != self._asked:
            changes = [(one, one.unit not in watched.restored) for one in watched.replaced]
            for change in set(changes).difference(self._is_patch):
                self._is_patch[change] = self._comes_from_tests(*change)
            patches = (change[0] for change in changes if self._is_patch[change])
            self._asked, self._answer = asked, sorted(patches, key=lambda one: one.unit)
        return self._answer

    def of(self, watched: Watched | None, used: list[Bits]) -> Iterator[Patch]:
        """`used` is what the case depends on."""
        if watched is None:
            return
        for replaced in self._patches(watched):
            if self._is_used(replaced.unit, used):
                culprit = self._culprit(replaced.unit[1].rpartition(".")[2]) or (None, None, None)
                yield Patch(replaced.unit, replaced.value, replaced.unit not in watched.restored, *culprit)
