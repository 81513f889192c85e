"""Fitting a Markdown page under a size limit, by leaving out whole entries."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

_FIRST_FEW = 3
_FRAME = 200
"""Room for what closes a section: the count of entries left out, and its closing tag."""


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

    def opening(self) -> str:
        return f"<details><summary>{self.title}</summary>" if self.folded else f"#### {self.title}"

    def header(self) -> list[str]:
        return [row(*self.columns), row(*("---" for _ in self.columns))] if self.columns else []

    def __str__(self) -> str:
        body = ["\n".join([*self.header(), *self.kept])] if self.columns and self.kept else self.kept
        left_out = self.total - len(self.kept)
        more = [f"_{left_out:,} {'more ' if self.kept else ''}not shown._"] if left_out else []
        return "\n\n".join([self.opening(), *body, *more, *(["</details>"] if self.folded else [])])


def row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def _fill(sections: Sequence[Section], room: float) -> None:
    # Every section gets a few entries first, so that a thousand losses do not crowd out what to do about them.
    for most in (_FIRST_FEW, None):
        for section in sorted(sections, key=lambda one: one.rank):
            while len(section.kept) != most and (entry := next(section.entries, None)) is not None:
                room -= size(entry) + 2
                if room < 0:
                    return
                section.kept.append(entry)


def fit(top: str, sections: Sequence[Section], bottom: str, limit: int | None, apology: str) -> str:
    """The page, in at most `limit` bytes. If entries had to go, `apology` follows the sections."""
    shown = [section for section in sections if section.total]
    fixed = size(top + bottom + apology) + sum(size(s.opening() + "".join(s.header())) + _FRAME for s in shown)
    _fill(shown, float("inf") if limit is None else limit - fixed - _FRAME)
    is_cut = any(len(section.kept) < section.total for section in shown)
    return "\n\n".join(filter(None, [top, *map(str, shown), apology if is_cut else "", bottom])) + "\n"
