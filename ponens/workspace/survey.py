"""Looking at the disk on behalf of judgement."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime

from ponens.bindings.model import Requirement
from ponens.bindings.ordeal import OrdealCompose
from ponens.bindings.regressions import PREFIX
from ponens.overview.facts import Facts, SourceFile
from ponens.source.outline import IMPORT
from ponens.source.spelling import parse
from ponens.source.symbols import definitions, is_python
from ponens.trace.model import Trace
from ponens.trace.store import Basis, Case, File, Slice, Store
from ponens.workspace.inputs import BYTES, CONFIGURATION, GLOB, NOT_ONE_FILE, Inputs, describe
from ponens.workspace.saved import edited, evaded, saved_in


class Checker:
    """Says whether stored bases still hold."""

    def __init__(self, store: Store, inputs: Inputs) -> None:
        self._store = store
        self._inputs = inputs
        self._files: dict[str, list[tuple[int, str]]] = {}
        self._slices: dict[str, list[tuple[int, str]]] = {}

    def _changes(self, file: File) -> list[tuple[int, str]]:
        """(bit, description) for each key that has changed."""
        one_file = any(key not in NOT_ONE_FILE for key in file.keys)
        same_bytes = one_file and self._inputs.raw(file.path) == file.raw
        if one_file and not same_bytes:
            if not self._inputs.raw(file.path) and any(file.digests):
                return [(-1, f"{file.path} is gone")]
            is_code = any(key not in (BYTES, CONFIGURATION, *NOT_ONE_FILE) for key in file.keys)
            if is_code and not self._inputs.compiles(file.path):
                return [(-1, f"{file.path} changed, and this Python cannot compile it")]
        found = []
        for position, (key, then) in enumerate(zip(file.keys, file.digests, strict=True)):
            if not same_bytes or key in NOT_ONE_FILE:
                now = self._inputs.digest(file.path, key, file.test_side)
                if now != then:
                    found.append((key == IMPORT, 1 << position, describe(file.path, key, now)))
        return [(bit, description) for _, bit, description in sorted(found)]

    def change(self, basis: str) -> str | None:
        found: list[tuple[int, str]] = []
        for name in self._store.get(basis, Basis).slices:
            if name not in self._slices:
                part = self._store.get(name, Slice)
                if part.file not in self._files:
                    self._files[part.file] = self._changes(self._store.get(part.file, File))
                used, ran = int(part.used, 16), int(part.ran, 16)
                touched = [(0 if bit & ran else 1, text) for bit, text in self._files[part.file] if bit & used]
                self._slices[name] = touched[:9]
            found += self._slices[name]
        # Code that ran is the likeliest thing that the reader wants named.
        return min(found, key=lambda change: change[0])[1] if found else None

    def changes(self, bases: Iterable[str]) -> dict[str, str]:
        return {basis: change for basis in set(bases) if (change := self.change(basis))}


def _source(inputs: Inputs, path: str) -> SourceFile:
    if not is_python(path):
        return SourceFile(os.path.exists(inputs.project.root / path))
    source = inputs.read(path)
    tree = None if source is None else parse(source)
    return SourceFile(source is not None, {name: node.lineno for name, node in definitions(tree)} if tree else None)


def _sources(inputs: Inputs, requirements: Sequence[Requirement]) -> dict[str, SourceFile]:
    """Every file and glob that the requirements name."""
    globs = {pattern for one in requirements for pattern in one.files}
    models = {one.model_file for one in requirements if one.model_file}
    code = {code.file for one in requirements for code in one.code}
    return {
        **{pattern: SourceFile(bool(inputs.matches(pattern))) for pattern in globs},
        **{path: SourceFile(bool(inputs.raw(path))) for path in models},
        **{path: _source(inputs, path) for path in code},
    }


def _invalid(trace: Trace, inputs: Inputs, changes: dict[str, str]) -> Iterator[tuple[str, str]]:
    """The saved regressions whose test is not the one that was saved, on disk or in a run that is still fresh."""
    fresh: dict[str, list[Case]] = defaultdict(list)
    for _, stamp in trace.current:
        cases = trace.store.cases(stamp) if stamp.requirement.startswith(PREFIX) else []
        if cases and not any(basis in changes for case in cases for basis in case.bases):
            fresh[stamp.requirement] += cases
    records = (saved.record for saved in saved_in(inputs.project))
    for record in (record for record in records if not isinstance(record, OrdealCompose)):
        if why := edited(record, inputs) or evaded(record, fresh[PREFIX + record.id], inputs):
            yield PREFIX + record.id, why


def survey(trace: Trace, requirements: Sequence[Requirement], inputs: Inputs) -> Facts:
    store = trace.store
    stamps = [stamp for _, stamp in trace.current]
    bases = [basis for stamp in stamps for basis in stamp.bases]
    for stamp in {stamp.cases: stamp for stamp in stamps}.values():
        bases += (basis for case in store.cases(stamp) for basis in case.bases)
    changes = Checker(store, inputs).changes(bases)
    return Facts(
        now=datetime.now(UTC),
        sources=_sources(inputs, requirements),
        changes=changes,
        packages={stamp.package[0]: inputs.digest(stamp.package[0], GLOB, False) for stamp in stamps if stamp.package},
        invalid=dict(_invalid(trace, inputs, changes)),
    )
