"""Policies: rules over the actions of a trace."""

from ponens.trace.model import Evaluation, Trace


def current_evaluations(trace: Trace) -> list[Evaluation]:
    """The stored evaluations, and one that says so for each attached policy that has none."""
    evaluated = {evaluation.policy_id for evaluation in trace.evaluations}
    names = (policy.policy_id or policy.name or "" for policy in trace.policies)
    return [*trace.evaluations, *(Evaluation(name) for name in names if name not in evaluated)]
