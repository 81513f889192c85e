"""Gathering what the gate decides on when there is no base. The plugin needs only this, and imports no more."""

from collections.abc import Sequence

from ponens.overview.build import build_overview
from ponens.overview.gate import Findings
from ponens.trace.model import Evaluation, Trace
from ponens.workspace.reading import Workspace


def _evaluations(trace: Trace) -> list[Evaluation]:
    if not (trace.policies or trace.evaluations):
        return []
    from ponens.overview.policies import current_evaluations  # slow to import, and most traces have no policy

    return current_evaluations(trace)


def examine(workspace: Workspace, trace: Trace, only: Sequence[str] = (), *, detailed: bool = False) -> Findings:
    facts, evaluations = workspace.facts(trace), _evaluations(trace)
    stated = workspace.bindings.requirements
    overview = build_overview(trace, stated, facts, evaluations=evaluations, only=only, detailed=detailed)
    return Findings(overview, facts, evaluations)
