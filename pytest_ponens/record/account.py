"""The journals of all processes, gathered into one account of the run."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property

from ponens.trace.store import Unit
from pytest_ponens.journal import (
    Activity,
    AnyEntry,
    Bug,
    Collected,
    FileWritten,
    Fill,
    FilledOutsideTests,
    Imported,
    Missing,
    Opened,
    Place,
    Shares,
    Sighted,
    UnwatchedState,
    Watched,
)
from pytest_ponens.record.children import settle


class Account:
    """Everything that the journal says, merged and indexed by what it is about."""

    def __init__(self, entries: Iterable[AnyEntry]) -> None:
        self.collected: Collected | None = None
        self.bug: str | None = None
        self.modules: dict[str, str] = {}
        self.imports: dict[str, Activity] = {}
        self.by_name: set[str] = set()
        self.unseen: set[str] = set()
        self.outdated: set[str] = set()
        self.sightings: list[Sighted] = []
        self.opened: dict[Place, set[Unit]] = defaultdict(set)
        self.written: dict[str, bool] = {}
        """For each file that the run wrote, whether it read it first."""
        self.watched: dict[str, Watched] = {}
        self.import_fills: set[Fill] = set()
        self.unwatched_fills: set[Fill] = set()
        self.has_unwatched_tests = False
        self.shares: list[tuple[Unit, Unit]] = []
        self.unwatched_owners: set[Unit] = set()
        self.large: set[Fill] = set()
        self.overwritten: set[Fill] = set()
        self.missing: set[str] = set()
        for entry in entries:
            self._add(entry)
        for activity in self.imports.values():
            settle(activity)
        self.unseen.update(path for path, activity in self.imports.items() if activity.blind)
        for watched in self.watched.values():
            settle(watched.activity, watched.teardown)

    @cached_property
    def ran(self) -> dict[str, set[int]]:
        """By file, the first line of each function that ran for some import or test."""
        found: dict[str, set[int]] = defaultdict(set)
        for activity in (*self.imports.values(), *(one.activity for one in self.watched.values())):
            for path, lines in activity.ran.items():
                found[path].update(lines)
        return found

    def every_function(self) -> set[Place]:
        """With those that ran only in a teardown, or in a child for an earlier test."""
        teardowns = [one.teardown for one in self.watched.values()]
        activities = (*self.imports.values(), *(one.activity for one in self.watched.values()), *teardowns)
        groups: list[Mapping[str, Iterable[int]]] = [self.ran]
        groups += (*(one.ran for one in teardowns), *(one.besides for one in activities))
        return {(path, line) for group in groups for path, lines in group.items() for line in lines}

    def _add_state(self, entry: AnyEntry) -> None:
        match entry:
            case FilledOutsideTests(at_import=True):
                self.import_fills.update(entry.fills)
            case FilledOutsideTests():
                self.unwatched_fills.update(entry.fills)
                self.has_unwatched_tests = True
            case Shares():
                self.shares += entry.pairs
            case UnwatchedState():
                self.unwatched_owners.update(entry.owners)
                self.large |= entry.large
                self.overwritten |= entry.overwritten

    def _add(self, entry: AnyEntry) -> None:
        match entry:
            case Bug():
                self.bug = self.bug or entry.message
            case Imported():
                self.modules[entry.name] = entry.path
                self.imports.setdefault(entry.path, Activity()).absorb(entry.activity or Activity())
                if entry.outdated:
                    self.outdated.add(entry.path)
                if entry.by_name:
                    self.by_name.add(entry.path)
                if entry.activity is None:
                    self.unseen.add(entry.path)
            case Sighted():
                self.sightings.append(entry)
            case Opened():
                for place in entry.by:
                    self.opened[place].add(entry.input)
            case FileWritten():
                self.written[entry.path] = self.written.get(entry.path, True) and entry.was_read
            case Collected():
                if self.collected is None or entry.error:
                    self.collected = entry
            case Watched():
                # The last attempt says how it ended, but an earlier one may have set something up.
                if before := self.watched.get(entry.nodeid):
                    entry.activity.absorb(before.activity)
                    entry.fills += before.fills
                self.watched[entry.nodeid] = entry
            case Missing():
                self.missing.update(entry.paths)
            case _:
                self._add_state(entry)
