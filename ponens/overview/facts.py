"""What judgement is told about the world outside the trace."""

from collections.abc import Iterable, Mapping
from datetime import datetime

import msgspec


class SourceFile(msgspec.Struct, frozen=True):
    """A bound file. `symbols` maps dotted names to lines, and is None when the file could not be parsed."""

    exists: bool
    symbols: Mapping[str, int] | None = None


class Facts(msgspec.Struct, frozen=True):
    now: datetime
    sources: Mapping[str, SourceFile] = {}
    changes: Mapping[str, str] = {}
    """For each stored basis that no longer holds, what changed."""
    packages: Mapping[str, str] = {}
    """The present digest of each package that a result is tied to."""
    invalid: Mapping[str, str] = {}
    """For each saved regression whose test is no longer the one that was saved, why."""

    def change(self, bases: Iterable[str]) -> str | None:
        return next((self.changes[basis] for basis in bases if basis in self.changes), None)
