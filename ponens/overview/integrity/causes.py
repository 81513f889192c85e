"""Reasons why evidence is lost, and how they are gathered into findings that a reviewer can judge."""

import difflib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import NamedTuple

from ponens.files import digest_of
from ponens.overview.view import Location, Loss
from ponens.source.suite.catalog import Definition

_WAIVE = "If the change is intended, accept it with `ponens waive`."
# In the order in which findings are shown.
LOSS_REMEDIES = {
    "requirement_gone": f"Restore the requirement. {_WAIVE}",
    "requirement_reworded": f"Restore its wording. {_WAIVE}",
    "requirement_weakened": f"Ask for as much as before. {_WAIVE}",
    "test_gone": f"Restore the test. {_WAIVE}",
    "test_unbound": f"Restore its marker or selector, and check that pytest collects it. {_WAIVE}",
    "case_gone": f"Restore the case, and add any new one beside it. {_WAIVE}",
    "test_not_running": f"Make it run again. {_WAIVE}",
    "symbol_not_reached": f"Let the test run the real code. {_WAIVE}",
    "product_patched": f"Remove the patch, or confine it to the tests that need it. {_WAIVE}",
    "test_changed": f"Keep the old checks, and add new ones at the end or in a new test. {_WAIVE}",
    "support_changed": f"Keep it as it was for the older tests. {_WAIVE}",
}
_MOST_LINES = 40
_MOST_COMPARED = 1000
_WIDEST = 200


class Excerpt(NamedTuple):
    """A diff, and where to find its first change."""

    diff: tuple[str, ...] = ()
    location: Location | None = None

    @property
    def changed(self) -> list[str]:
        return [line[0] + line[1:].strip() for line in self.diff if line[0] != " "]


@dataclass(frozen=True, eq=False)
class Cause:
    """Causes of one kind with the same `group` make one finding. `identity` tells this change from any other."""

    kind: str
    what: str
    subject: str
    detail: str
    group: object
    identity: object
    excerpt: Excerpt = field(default_factory=Excerpt)
    after: Definition | None = None
    """The code in the head that it is about."""


def difference(before: Sequence[str], after: Sequence[str]) -> tuple[tuple[str, ...], int]:
    """The changed lines with two of context, and the place in `after` of the first."""
    same = next((n for n, pair in enumerate(zip(before, after, strict=False)) if pair[0] != pair[1]), None)
    first = min(len(before), len(after)) if same is None else same
    # difflib is quadratic at its worst.
    start = max(first - 2, 0)
    old, new = (lines[start : start + _MOST_COMPARED] for lines in (before, after))
    lines = islice(difflib.unified_diff(old, new, n=2, lineterm=""), 3, None)
    return tuple(" ..." if line.startswith("@@") else line[:_WIDEST].rstrip() or " " for line in lines), first


def _source(definition: Definition | None) -> tuple[list[int], list[str]]:
    if definition is None:
        return [], []
    numbers = sorted({number for span in definition.spans() for number in span})
    lines = [definition.module.lines[number - 1] for number in numbers]
    indent = len(lines[0]) - len(lines[0].lstrip())
    return numbers, [line[indent:] if line[:indent].isspace() else line for line in lines]


def excerpt(before: Definition | None, after: Definition | None) -> Excerpt:
    (old_numbers, old), (numbers, new) = _source(before), _source(after)
    diff, first = difference(old, new)
    if after is not None:
        line = numbers[min(first, len(numbers) - 1)] if diff else numbers[0]
        return Excerpt(diff, {"file": after.module.path, "line": line})
    return Excerpt(diff, {"file": before.module.path, "line": old_numbers[0]} if before else None)


def _limited(diff: Iterable[str]) -> list[str]:
    lines = list(islice(diff, _MOST_LINES + 1))
    return lines if len(lines) <= _MOST_LINES else [*lines[:_MOST_LINES], " ... (cut short)"]


def _diffs(causes: Sequence[Cause]) -> Iterator[str]:
    distinct = {tuple(cause.excerpt.changed) or cause.excerpt.diff: cause.excerpt.diff for cause in reversed(causes)}
    for number, diff in enumerate(filter(None, reversed(distinct.values()))):
        yield from (" ...", *diff) if number else diff


def as_loss(causes: Sequence[Cause], requirements: Iterable[str], tests: Iterable[str] = ()) -> Loss:
    first, others = causes[0], len({cause.subject for cause in causes}) - 1
    loss: Loss = {
        "id": first.subject,
        "what": first.what,
        "reference": None,
        "detail": first.detail + (f", and likewise {others:,} more" if others else ""),
        "kind": first.kind,
        "fingerprint": digest_of([first.kind, sorted({digest_of(cause.identity) for cause in causes})]),
        "requirements": sorted(requirements),
        "tests": sorted(tests),
        "diff": _limited(_diffs(causes)),
        "remedy": LOSS_REMEDIES[first.kind],
    }
    if first.excerpt.location:
        loss["location"] = first.excerpt.location
    return loss


def absorb(cause: Cause, into: Cause) -> Cause:
    """One change that shows in two ways is one finding: `into`, with the lines of `cause`."""
    return replace(into, identity=[into.identity, cause.identity], excerpt=cause.excerpt, after=cause.after)


class Findings:
    def __init__(self) -> None:
        self._causes: dict[object, dict[Cause, None]] = defaultdict(dict)
        self._requirements: dict[object, set[str]] = defaultdict(set)
        self._tests: dict[object, set[str]] = defaultdict(set)

    def add(self, cause: Cause, test: str, requirements: Iterable[str]) -> None:
        key = cause.kind, cause.group
        self._causes[key][cause] = None
        self._requirements[key].update(requirements)
        self._tests[key].add(test)

    def losses(self) -> list[Loss]:
        found = [
            as_loss(sorted(causes, key=lambda cause: cause.subject), self._requirements[key], self._tests[key])
            for key, causes in self._causes.items()
        ]
        order = list(LOSS_REMEDIES)
        return sorted(found, key=lambda loss: (order.index(loss["kind"]), loss["id"], loss["fingerprint"]))
