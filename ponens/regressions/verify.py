"""Whether each saved regression still holds."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ponens.bindings.regressions import (
    MANIFEST,
    PREFIX,
    OrdealCompose,
    OrdealTest,
    Regression,
    Saved,
    read_manifest,
)
from ponens.errors import PonensError, suggest
from ponens.overview.gate import BLOCKED, PASS, UNUSABLE
from ponens.overview.words import count
from ponens.regressions.ordeal import Targets, broken_trace, hand_over
from ponens.regressions.replay import Replayed, Wanted, replay
from ponens.regressions.sandbox import working_copy
from ponens.workspace.inputs import Inputs
from ponens.workspace.project import Project
from ponens.workspace.reading import Workspace
from ponens.workspace.saved import edited, evaded, saved_in

State = Literal["invalid", "failed", "holds"]
EXIT_STATUS: dict[State, int] = {"invalid": UNUSABLE, "failed": BLOCKED, "holds": PASS}
Progress = Callable[[str], None]


@dataclass(frozen=True)
class Checked:
    saved: Saved
    state: State
    reason: str | None = None
    output: tuple[str, ...] = ()


def exit_status(checked: Sequence[Checked]) -> int:
    return max(EXIT_STATUS[one.state] for one in checked)


def select(project: Project, manifest: Path | None, ids: Sequence[str]) -> list[Saved]:
    if manifest:
        saved = read_manifest(manifest, project.relative(manifest), project.top, project.root)
    else:
        saved = saved_in(project)
    if not saved:
        raise PonensError(
            f"there are no saved regressions in {manifest or project.root / MANIFEST}",
            "Save one with `ponens regression save NODEID --fails-at REV`, or name the project root with --cwd.",
        )
    by_id = {PREFIX + one.record.id: one for one in saved} | {one.record.id: one for one in saved}
    for name in ids:
        if name not in by_id:
            raise PonensError(f"there is no regression {name!r}", suggest(name, (one.record.id for one in saved)))
    return list({by_id[name].record.id: by_id[name] for name in ids}.values()) or saved


def _prepare(record: Regression | OrdealTest, inputs: Inputs, targets: Targets) -> Wanted | str:
    """What to replay, or why there is no point."""
    if why := edited(record, inputs):
        return why
    if isinstance(record, Regression):
        return Wanted(record.test, record.symbols)
    target = targets.find(record.target) if record.target else None
    if record.target and target is None:
        return f"its target {record.target} is not defined in the project"
    return targets.broken_guard(record) or Wanted(record.test, (target,) if target else ())


def _judge(saved: Saved, wanted: Wanted, run: Replayed, inputs: Inputs) -> Checked:
    assert not isinstance(saved.record, OrdealCompose)
    if why := run.fault or evaded(saved.record, run.cases, inputs):
        return Checked(saved, "invalid", why, run.output)
    if run.failures:
        return Checked(saved, "failed", run.failures[0].says(), run.output)
    reached = {unit for case in run.cases for unit in case.reached}
    for symbol in wanted.symbols:
        if (symbol.file, symbol.name) not in reached:
            blind = next((f" ({case.unobserved})" for case in run.cases if case.unobserved), "")
            return Checked(saved, "invalid", f"{wanted.test} never ran {symbol.name} in {symbol.file}{blind}")
    return Checked(saved, "holds")


def _replay_all(
    workspace: Workspace, due: list[tuple[Saved, Wanted]], seconds: float, progress: Progress
) -> Iterator[Checked]:
    file, inputs = workspace.bindings.path, workspace.inputs
    with working_copy(workspace.project) as sandbox:
        progress(f"replaying {count(len(due), 'regression')}")
        together = replay(sandbox, file, [wanted for _, wanted in due], seconds)
        for (saved, wanted), run in zip(due, together, strict=True):
            checked = _judge(saved, wanted, run, inputs)
            # One test that cannot be collected, hangs or leaves a patch behind spoils the run for the others.
            if checked.state == "invalid" and len(due) > 1:
                progress(f"replaying {saved.record.id} alone")
                checked = _judge(saved, wanted, replay(sandbox, file, [wanted], seconds)[0], inputs)
            yield checked


def _by_ordeal(saved: Saved, what: str, project: Project, seconds: float, progress: Progress) -> Checked:
    progress(f"handing {saved.record.id} to ordeal")
    done = hand_over(saved, project, seconds)
    if done is None:
        return Checked(saved, "invalid", f"unavailable: {what} needs `ordeal`, which is not on PATH")
    if done.status == 0:
        return Checked(saved, "holds")
    if done.status is None:
        return Checked(saved, "invalid", f"ordeal did not finish in {seconds:g} seconds", done.output)
    # Python also exits 1 on an exception that nothing caught.
    crashed = any(line.startswith(("Traceback (most", '  File "')) for line in done.output)
    reason = f"ordeal exited {done.status}" + "".join(f": {line.strip()}" for line in done.output[-1:])
    return Checked(saved, "failed" if done.status == 1 and not crashed else "invalid", reason, done.output)


def verify(workspace: Workspace, saved: Sequence[Saved], seconds: float, progress: Progress) -> list[Checked]:
    """Problems first."""
    project, targets = workspace.project, Targets(workspace.inputs)
    found: list[Checked] = []
    due: list[tuple[Saved, Wanted]] = []
    for one in saved:
        if not isinstance(one.record, OrdealCompose):
            prepared = _prepare(one.record, workspace.inputs, targets)
            if isinstance(prepared, Wanted):
                due.append((one, prepared))
            else:
                found.append(Checked(one, "invalid", prepared))
        elif why := broken_trace(one.record, project):
            found.append(Checked(one, "invalid", why))
        else:
            found.append(_by_ordeal(one, "a Compose replay", project, seconds, progress))
    for checked in _replay_all(workspace, due, seconds, progress) if due else ():
        record = checked.saved.record
        if checked.state == "holds" and isinstance(record, OrdealTest) and record.change_artifact_ids:
            checked = _by_ordeal(checked.saved, "checking its divergence cards", project, seconds, progress)
        found.append(checked)
    return sorted(found, key=lambda one: (-EXIT_STATUS[one.state], one.saved.record.id))
