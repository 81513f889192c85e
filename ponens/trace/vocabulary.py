"""The closed vocabularies of the trace format."""

STRENGTHS = ("proof", "sat", "tests", "static_analysis", "attested")
SEVERITIES = ("critical", "high", "medium", "low", "info")
RESIDUAL_KINDS = (
    "assumption",
    "unverified",
    "out_of_scope",
    "limitation",
    "open_question",
    "defeater",
    "needs_rereasoning",
    "coverage_regression",
    "goal_divergence",
)
RESIDUAL_STATUSES = ("open", "acknowledged", "addressed", "waived")
ORACLE_TYPES = ("reasoner", "tester", "analyzer", "monitor", "judge", "attestor")
MODEL_TYPES = ("IMLModel", "FormalModel")
RESULT_TYPES = frozenset(
    {
        "VerificationResult",
        "StateSpaceAnalysisResult",
        "ConformanceResult",
        "CoSimulationResult",
        "Observation",
        "TestResult",
        "CommandResult",
        "UserApproval",
    }
)
FAILING = frozenset({"failed", "refuted", "mismatched", "rejected", "changes_requested", "denied"})
PASSING = frozenset({"passed", "proved", "sat", "completed", "observed", "matched", "approved", "done"})
OUTDATED_MARKS = ("stale", "gone", "modified")

_RANKS: dict[str | None, int] = {strength: rank for rank, strength in enumerate(STRENGTHS)}


def strength_rank(strength: str | None) -> int:
    """0 for a proof, rising as the guarantee weakens. Anything unknown ranks last."""
    return _RANKS.get(strength, len(STRENGTHS))
