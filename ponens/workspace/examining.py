"""Gathering what the gate decides on when there is no base. The plugin needs only this, and imports no more."""

from collections.abc import Sequence

from ponens.overview.build import build_overview
from ponens.overview.gate import Findings
from ponens.overview.policies import current_evaluations
from ponens.trace.model import Trace
from ponens.workspace.reading import Workspace


def examine(workspace: Workspace, trace: Trace, only: Sequence[str] = (), *, detailed: bool = False) -> Findings:
    facts, evaluations = workspace.facts(trace), current_evaluations(trace)
    stated = workspace.bindings.requirements
    overview = build_overview(trace, stated, facts, evaluations=evaluations, only=only, detailed=detailed)
    return Findings(overview, facts, evaluations)
