"""Fitting a Markdown page under a size limit, by leaving out whole entries."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

_IN_VIEW = 10
"""Entries of a section that are read without unfolding anything."""
_FRAME = 200
"""Room for a section's folds, and for its count of entries left out."""


def size(text: str) -> int:
    """GitHub counts characters in some places and bytes in others; there are never fewer bytes."""
    return len(text.encode("utf-8", "backslashreplace"))


@dataclass
class Section:
    """A title and `total` entries, the most important first. Entries are rendered only while there is room."""

    title: str
    total: int
    entries: Iterator[str]
    rank: int
    """Sections of a higher rank are the first to lose entries."""
    columns: Sequence[str] = ()
    """Makes it a table, of which each entry is a row."""
    folded: bool = False
    kept: list[str] = field(default_factory=list)

    @property
    def header(self) -> str:
        return f"{row(*self.columns)}\n{row(*('---' for _ in self.columns))}" if self.columns else ""

    def _body(self, entries: list[str]) -> list[str]:
        return ["\n".join([self.header, *entries])] if self.columns and entries else entries

    def __str__(self) -> str:
        left_out = self.total - len(self.kept)
        more = [f"_{left_out:,} {'more ' if self.kept else ''}not shown._"] if left_out else []
        if self.folded:
            return _fold(self.title, [*self._body(self.kept), *more])
        first, rest = self.kept[:_IN_VIEW], self.kept[_IN_VIEW:]
        folds = [_fold(f"{len(rest):,} more", self._body(rest))] if rest else []
        return "\n\n".join([f"#### {self.title}", *self._body(first), *folds, *more])


def _fold(title: str, parts: list[str]) -> str:
    return "\n\n".join([f"<details><summary>{title}</summary>", *parts, "</details>"])


def row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def _fill(sections: Sequence[Section], room: float) -> None:
    # Every section gets a few entries first, so that a thousand losses do not crowd out what to do about them.
    for most in (1, 3, None):
        for section in sorted(sections, key=lambda one: one.rank):
            while len(section.kept) != most and (entry := next(section.entries, None)) is not None:
                room -= size(entry) + 2
                if room < 0:
                    return
                section.kept.append(entry)


def fit(top: str, sections: Sequence[Section], bottom: str, limit: int | None, apology: str) -> str:
    """The page, in at most `limit` bytes. If entries had to go, `apology` follows the sections."""
    shown = [section for section in sections if section.total]
    fixed = size(top + bottom + apology) + sum(size(one.title + 2 * one.header) + _FRAME for one in shown)
    _fill(shown, float("inf") if limit is None else limit - fixed - _FRAME)
    is_cut = any(len(section.kept) < section.total for section in shown)
    return "\n\n".join(filter(None, [top, *map(str, shown), apology if is_cut else "", bottom])) + "\n"
