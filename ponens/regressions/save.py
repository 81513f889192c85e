"""Showing that a test fails at an old revision and passes now, and saving it as a regression."""

import os
import re
import shlex
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ponens.bindings.regressions import (
    ID,
    MANIFEST,
    Binding,
    Card,
    Changed,
    Failure,
    Regression,
    Replays,
    Revisions,
    Symbol,
    Witness,
    encode_manifest,
    is_inside,
)
from ponens.errors import PonensError, suggest
from ponens.files import digest, digest_of, locked, write_atomic
from ponens.overview.words import count, some
from ponens.regressions.replay import TIME_LIMIT, Replayed, Wanted, replay
from ponens.regressions.sandbox import Sandbox, copy_at, working_copy
from ponens.source.outline import EXAMPLES, IMPORT, WHOLE, Part
from ponens.trace.store import Suite, Unit
from ponens.workspace.checkout import resolve
from ponens.workspace.git import commit_of, git
from ponens.workspace.inputs import BYTES, CONFIGURATION, NOT_ONE_FILE, Inputs
from ponens.workspace.project import Project, is_test_side
from ponens.workspace.reading import Workspace
from ponens.workspace.saved import changed_parts, own_regressions, patched_name, saved_in

REPLAYS = 3
_CONFIGURATIONS = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")
_ADDRESS = re.compile(r"\b0x[0-9a-fA-F]{6,}")
_BOUNDARIES = (
    "It holds for these cases on this runtime, and says nothing of other inputs.",
    "The old code ran with today's tests, pytest configuration and installed dependencies.",
)


class NotShown(PonensError):
    """The runs were valid, and show that the test does not tell the two revisions apart."""


@dataclass(frozen=True)
class SaveRequest:
    """What is None is taken from the regression that is being saved again, if there is one."""

    node_id: str
    fails_at: str | None = None
    id: str | None = None
    text: str | None = None
    symbols: tuple[str, ...] = ()
    replays: int = REPLAYS
    timeout: float = TIME_LIMIT


def _test_of(project: Project, node_id: str) -> str:
    """The node id, which is typed from the working directory or from the root, as the record spells it."""
    typed, _, name = node_id.partition("::")
    path = project.relative(typed if os.path.isfile(typed) else project.root / typed)
    if not is_inside(path, project.top, project.root):
        raise PonensError(f"{typed}: is outside the project", "Name a test of this project.")
    if not name or not os.path.isfile(project.root / path):
        raise PonensError(
            f"{node_id}: names no test", "Give a node id such as tests/test_fees.py::test_cap; see `pytest --co -q`."
        )
    return f"{path}::{name}"


def _identify(project: Project, test: str, given: str | None) -> tuple[str, Regression | None]:
    """The id to save under, and the regression that this takes the place of."""
    records = {one.record.id: one.record for one in saved_in(project)}
    same_test = (record.id for record in records.values() if isinstance(record, Regression) and record.test == test)
    words = re.findall(r"[A-Za-z0-9]+", re.sub(r"(^|::)[Tt]est_?", " ", test.partition("::")[2]))
    name = given or next(same_test, None) or "-".join(words).lower()[:100] or digest(test, 8)
    if not ID.match(name):
        raise PonensError(f"{name!r} cannot be an id", "Use up to 100 letters, digits, dots, dashes and underscores.")
    earlier = records.get(name)
    if earlier is None or (isinstance(earlier, Regression) and (given or earlier.test == test)):
        return name, earlier
    raise PonensError(
        f"another regression has the id {name!r}", f"Choose an id with --id. If the test only moved, give --id={name}."
    )


def _confirm_pass(now: Replayed, test: str) -> None:
    if fault := now.fault:
        raise PonensError(f"{test} cannot be saved: {fault}", f"It must run and pass: pytest {shlex.quote(test)}")
    if len(tests := sorted({seen.test.id for seen in now.seen})) > 1:
        raise PonensError(f"{test} names {count(len(tests), 'test')}", f"Name one of them: {some(tests)}")
    if now.failures:
        raise NotShown(f"the test fails on today's code: {now.failures[0].says()}", "Fix the defect, then save it.")


def _test_side(now: Replayed, test_paths: tuple[str, ...]) -> Callable[[str], bool]:
    suite = now.seen[0].run.suite
    known = now.trace.store.get(suite, Suite).texts if suite else {}
    return lambda path: path in known or is_test_side(path, test_paths)


def _part(inputs: Inputs, unit: Unit, test_side: bool) -> Part:
    outline = inputs.outline(unit[0], test_side) if unit[0].endswith(".py") else None
    return outline.parts.get(unit[1], Part()) if outline else Part()


def _units(run: Replayed, *, only_ran: bool = False) -> set[Unit]:
    return set(run.trace.store.units({basis for case in run.cases for basis in case.bases}, only_ran=only_ran))


def _bound_parts(now: Replayed, test_side: Callable[[str], bool], inputs: Inputs) -> dict[str, dict[str, str]]:
    """The test, its fixtures, helpers and data, and the test-side definitions that those name.

    The rest of their modules is left out, so that a neighbouring test or a new import breaks no binding.
    """
    by_name: dict[str, list[Unit]] = defaultdict(list)
    for path, key in _units(now):
        if test_side(path):
            by_name[key.rpartition(".")[2]].append((path, key))
    test = now.seen[0].test
    pending = [*filter(None, [test.body]), *test.helpers, *(unit for units in test.fixtures.values() for unit in units)]
    # A fixture of the same name may come to be defined nearer to the test.
    pending += (unit for name, units in test.fixtures.items() if units for unit in by_name.pop(name, ()))
    found = {(path, BYTES) for path in test.data if inputs.raw(path)}
    while pending:
        if (unit := pending.pop()) not in found and unit[1] != IMPORT and (unit == test.body or test_side(unit[0])):
            found.add(unit)
            part = _part(inputs, unit, True)
            names = {name for chain in part.chains | part.header for name in chain} | part.attributes
            names.update(attribute for _, _, attribute in part.imports)
            pending += (other for name in names for other in by_name.pop(name, ()))
    parts: dict[str, dict[str, str]] = defaultdict(dict)
    for path, key in sorted(found):
        parts[path][key] = inputs.digest(path, key, True)
    return dict(parts)


def _bring_tests(old: Sandbox, workspace: Workspace, test_side: Callable[[str], bool]) -> None:
    """Give the old code today's test side, and take away what is left of its own."""
    today = workspace.project
    paths = {*today.files, *Project(old.root).files}
    settings = {path for path in paths if path.rpartition("/")[2] in _CONFIGURATIONS}
    # Which requirements file there is decides which markers are valid.
    settings |= {workspace.bindings.path or "bindings.yaml"}
    old.bring(path for path in {*settings, *filter(test_side, paths)} if is_inside(path, today.top, today.root))


def _failures(run: Replayed, sandbox: Sandbox) -> tuple[Failure, ...]:
    return tuple(
        Failure(seen.case.id, seen.case.line, _ADDRESS.sub("0x...", sandbox.portable(seen.case.message or "")))
        for seen in run.failures
    )


def _changes(units: set[Unit], test_side: Callable[[str], bool], old: Inputs, new: Inputs) -> Iterator[Changed]:
    for path, key in sorted(units):
        if not test_side(path) and key not in (CONFIGURATION, *NOT_ONE_FILE) and not key.startswith(("?", EXAMPLES)):
            before, after = old.digest(path, key, False), new.digest(path, key, False)
            if before != after:
                yield Changed(path, key, before, after)


def _chosen(typed: Sequence[str], ran: set[Unit]) -> list[Unit]:
    spelled = {"::".join(unit): unit for unit in sorted(ran)}
    for name in typed:
        if name not in spelled:
            raise PonensError(f"--symbol {name}: is not a function that the test runs", suggest(name, spelled))
    return [spelled[name] for name in dict.fromkeys(typed)]


def _doubts(matches: int, attempts: int, located: bool) -> Iterator[str]:
    if matches < attempts:
        yield f"Only {matches} of {attempts} replays failed in this way, so a pass does not show that it is fixed."
    if not located:
        yield "The failing test was not seen to use any product code or data that has changed since."


def _store(project: Project, regression: Regression) -> None:
    path = project.root / MANIFEST
    # The lock's file is kept out of the project, where it would be committed with the manifest.
    with locked(Path(tempfile.gettempdir()) / f"ponens-{digest(str(path))}"):
        others = [record for record in own_regressions(project) if record.id != regression.id]
        write_atomic(path, encode_manifest([*others, regression]))


def save(workspace: Workspace, request: SaveRequest, progress: Callable[[str], None]) -> Regression:
    project, file = workspace.project, workspace.bindings.path
    test = _test_of(project, request.node_id)
    name, earlier = _identify(project, test, request.id)
    revision = request.fails_at or (earlier.card.revisions.fails_at if earlier else None)
    if revision is None:
        raise PonensError("no revision was given", "Name one that has the defect with --fails-at, such as HEAD~1.")
    commit = resolve(project, revision)
    at = f"at {commit[:12]}"

    def run(sandbox: Sandbox, what: str, number: int) -> Replayed:
        progress(f"running the test {what} ({number} of {request.replays})")
        return replay(sandbox, file, [Wanted(test)], request.timeout)[0]

    with working_copy(project) as new, copy_at(project, commit) as old:
        now = run(new, "on today's code", 1)
        _confirm_pass(now, test)
        test_side = _test_side(now, workspace.bindings.test_paths)
        ran_now = {unit for unit in _units(now, only_ran=True) if _part(new.inputs, unit, False).is_function}
        chosen = _chosen(request.symbols, {unit for unit in ran_now if not test_side(unit[0])})
        parts = _bound_parts(now, test_side, new.inputs)
        _bring_tests(old, workspace, test_side)
        if differs := next(changed_parts(Binding(parts, (), ()), old.inputs), None):
            raise PonensError(
                f"today's test cannot be run on the code {at}: it is part of the product, and {differs}",
                "Write it as a test in a test module.",
            )
        runs = []
        for number in range(1, request.replays + 1):
            runs.append(run(old, at, number))
            if not runs[-1].failures and (fault := runs[-1].fault):
                raise PonensError(
                    f"not a reproduction: {at}, {fault}",
                    "The test must import, run and fail on the old code. Use only names that exist there.",
                )
        observed = Counter(filter(None, (_failures(one, old) for one in runs)))
        if not observed:
            raise NotShown(
                f"{test} passes {at}, so it does not reproduce a defect there",
                "Name a revision from before the fix, or make the test stricter.",
            )
        for number in range(2, request.replays + 1):
            _confirm_pass(run(new, "on today's code", number), test)
        failures, matches = observed.most_common(1)[0]
        then = next(one for one in runs if _failures(one, old) == failures)
        stood_on, ran_then = _units(then), _units(then, only_ran=True)
        changes = tuple(_changes(stood_on | _units(now), test_side, old.inputs, new.inputs))
        changed = {(change.file, change.name) for change in changes}
        # A function that was only named cannot be what failed; a call with a new keyword never gets into it.
        used = ran_then | {u for u in stood_on if u[1] != WHOLE and not _part(old.inputs, u, False).is_function}

    cases = tuple(failure.case for failure in failures)
    if missing := sorted(set(cases) - {case.id for case in now.cases}):
        raise NotShown(f"{missing[0]} fails {at}, but is not a case today", "Give the cases ids that do not vary.")
    doubts = tuple(_doubts(matches, request.replays, bool(changed & used)))
    kept = [unit for one in (earlier.symbols if earlier else ()) if (unit := (one.file, one.name)) in ran_now]
    symbols = chosen or kept or sorted(changed & ran_then & ran_now)
    command = ["ponens", "regression", "save", test, f"--fails-at={commit}", f"--id={name}"]
    patches = tuple(sorted({patched_name(patch) for case in now.cases for patch in case.patches}))
    dirty = git(project.root, "--no-optional-locks", "status", "--porcelain", "--", ":/", f":!{MANIFEST}")
    card = Card(
        status="exploratory" if doubts else "supported",
        claim=f"{test} failed {at} in {matches} of {request.replays} replays, and passed in all after the fix.",
        subject=changes,
        witness=Witness(cases, digest_of([cases, parts], 64)),
        observation=failures,
        replay=Replays(request.replays, matches, request.replays, shlex.join(command)),
        revisions=Revisions(commit, commit_of(project.root), bool(dirty)),
        boundaries=(*doubts, *_BOUNDARIES),
        runtime=now.seen[0].run.environment,
    )
    text = " ".join((request.text or "").split()) or (earlier.text if earlier else None)
    regression = Regression(
        id=name,
        text=text or f"The defect that {test.partition('::')[2]} reproduces stays fixed.",
        test=test,
        symbols=tuple(Symbol(*unit) for unit in symbols),
        binding=Binding(parts, cases, patches),
        card=card,
    )
    _store(project, regression)
    return regression
