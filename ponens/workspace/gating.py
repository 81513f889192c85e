"""The gate's options, and gathering what it decides on, the base included."""

import shlex
from dataclasses import dataclass, replace
from pathlib import Path

from ponens.bindings.model import Requirement
from ponens.bindings.regressions import PREFIX
from ponens.bindings.waivers import read_waivers
from ponens.errors import PonensError
from ponens.overview.build import with_implicit
from ponens.overview.evidence import recorded_requirements
from ponens.overview.facts import Facts
from ponens.overview.gate import Comparison, Findings, Rules
from ponens.overview.integrity import find_losses, states_as_recorded
from ponens.trace.model import Trace
from ponens.trace.storage import open_trace
from ponens.workspace.base import Progress, Unrecorded, base_at
from ponens.workspace.examining import examine
from ponens.workspace.git import commit_of
from ponens.workspace.reading import Workspace, open_traces
from ponens.workspace.root import open_project


@dataclass(frozen=True)
class GateRequest:
    """The gate's options, as `gate`, `github` and `waive` all take them."""

    traces: tuple[Path, ...] = ()
    file: Path | None = None
    cwd: Path | None = None
    base: Path | None = None
    base_ref: str | None = None
    base_command: str | None = None
    ratchet: bool = False
    changed_tests: str = "block"
    only: tuple[str, ...] = ()

    @property
    def rules(self) -> Rules:
        return Rules(self.ratchet, self.changed_tests == "warn", narrowed=bool(self.only))

    def workspace(self) -> Workspace:
        return open_project(self.file, self.cwd)

    def waive_command(self) -> str:
        given = {"file": self.file, "cwd": self.cwd, "base": self.base, "base-ref": self.base_ref}
        options = [
            f"--{name}={value}" for name, value in (given | {"base-command": self.base_command}).items() if value
        ]
        return shlex.join(["ponens", "waive", *map(str, self.traces), *options]) + ' --reason "..."'


def _stated(workspace: Workspace, head: Trace) -> list[Requirement]:
    """What the head is held to. With no requirements file, that is what its runs knew, and the saved regressions."""
    stated = workspace.bindings.requirements
    if workspace.bindings.path:
        return with_implicit(head, stated)
    return [*(one for one in recorded_requirements(head).values() if not one.id.startswith(PREFIX)), *stated]


def _compare(
    request: GateRequest, workspace: Workspace, head: Trace, facts: Facts, progress: Progress
) -> Comparison | None:
    waivers = read_waivers(workspace.project.root)
    if request.base and not request.base.exists() and commit_of(workspace.project.root, str(request.base)):
        raise PonensError(f"{request.base}: is a revision, not a trace", f"Write --base-ref {request.base}.")
    if request.base:
        name, base = str(request.base), open_trace(request.base)
    elif request.base_ref:
        commit, found = base_at(request.base_ref, workspace, head, request.traces, request.base_command, progress)
        name = commit[:12]
        if isinstance(found, Unrecorded):
            return Comparison(name, [found.loss()], None, waivers, request.waive_command())
        base = found
    else:
        return None
    spent = {waiver for run in base.store.latest_runs() for waiver in run.waivers}
    losses = find_losses(base, head, _stated(workspace, head), facts)
    unspent = [waiver for waiver in waivers if waiver.id not in spent]
    return Comparison(name, losses, states_as_recorded(base), unspent, request.waive_command())


def gather(
    request: GateRequest, workspace: Workspace, progress: Progress = lambda _: None, *, detailed: bool = False
) -> Findings:
    """Everything for `decide`. `progress` hears of slow steps."""
    head = open_traces(request.traces)
    findings = examine(workspace, head, request.only, detailed=detailed)
    return replace(findings, comparison=_compare(request, workspace, head, findings.facts, progress))
