"""The test-side files that a test read, and the examples of a doctest."""

import json
from collections.abc import Iterator

from ponens.overview.integrity.bound import BoundTest, Side
from ponens.overview.integrity.causes import Cause, Excerpt, difference
from ponens.trace.store import EXAMPLES


def _meaning(path: str, text: str) -> object:
    try:
        return json.dumps(json.loads(text)) if path.endswith(".json") else text
    except (ValueError, RecursionError):
        return text


def _has_only_grown(before: str, after: str) -> bool:
    lines = (line.rstrip(", ") for line in after.splitlines())
    return all(line.rstrip(", ") in lines for line in before.splitlines())


class Data:
    def __init__(self, base: Side, head: Side) -> None:
        self._base = base
        self._head = head
        # Behind a cache only one test reads a file, and which one depends on their order.
        self._before, self._after = (
            {path: name for test in side.tests.values() for path, name in test.data.items()} for side in (base, head)
        )
        self._shared = set(self._before.values()) & set(self._after.values())
        self._causes: dict[tuple[str, str | None, str | None], Cause | None] = {}
        self.growth: dict[Cause, str] = {}
        """The causes that are only new lines or a new file, which is how a test gains cases, each with its path."""

    def _cause(self, path: str, old: str | None, new: str | None) -> Cause | None:
        if (path, old, new) not in self._causes:
            before, after = self._base.text(old) if old else "", self._head.text(new) if new else ""
            diff, first = difference(before.splitlines(), after.splitlines())
            detail = "changed" if old and new else "is no longer read" if old else "is new, and older tests read it"
            shown = Excerpt(diff, {"file": path, "line": min(first + 1, len(after.splitlines())) or None})
            cause = Cause("support_changed", "data file", path, detail, path, [path, old, new], shown)
            is_same = old and new and _meaning(path, before) == _meaning(path, after)
            self._causes[path, old, new] = None if is_same else cause
            if new and _has_only_grown(before, after):
                self.growth[cause] = path
        return self._causes[path, old, new]

    def _examples(self, old: BoundTest, new: BoundTest) -> Iterator[Cause]:
        before, after = (test.side.text(test.data[EXAMPLES]) if EXAMPLES in test.data else "" for test in (old, new))
        if not after.startswith(before):
            place = next(iter(new.cases.values())).outcomes[0].location
            shown = Excerpt(difference(before.splitlines(), after.splitlines())[0], place)
            yield Cause("test_changed", "doctest", new.id, "changed", old.id, [old.id, before, after], shown)

    def compare(self, old: BoundTest, new: BoundTest) -> Iterator[Cause]:
        yield from self._examples(old, new)
        for path in sorted((old.data.keys() | new.data.keys()) - {EXAMPLES}) if old.runs and new.runs else ():
            # A test module that reads itself, for a traceback or as any old file, is compared as code.
            if path in self._base.files or path in self._head.files:
                continue
            before, after = old.data.get(path) or self._before.get(path), new.data.get(path) or self._after.get(path)
            has_moved = not (before and after) and (before or after) in self._shared
            if before != after and not has_moved and (cause := self._cause(path, before, after)):
                yield cause
