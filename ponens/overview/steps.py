"""What to do next."""

import shlex

from ponens.overview.rows import Standing
from ponens.overview.view import GapView, State, StepKind, StepView
from ponens.overview.words import ORACLE_REMEDIES, REMEDIES

_KINDS: dict[State, StepKind] = {"failed": "fix", "open": "meet", "out_of_date": "refresh"}
_PRIORITY = ("fix", "meet", "refresh", "gap", "optional")
_SEVERITY: dict[str | None, int] = {"critical": 0, "high": 1, "low": 3}


def remedy(found: Standing, requirement: str | None) -> str:
    """Something that can be typed."""
    if found.advice:
        return found.advice
    result, code = found.result, found.code or "no_evidence"
    assessment = result.assessment if result else None
    by_oracle = result is not None and assessment is None and result.oracle != "pytest"
    if assessment and assessment.code and code in ("contested", "in_progress"):
        # A goal item that pytest's results decide, as when a trace is read without its requirements file.
        code = assessment.code
    elif requirement is None:
        return REMEDIES["contested" if found.state == "failed" else "in_progress"]
    template = ORACLE_REMEDIES[code] if by_oracle and code in ORACLE_REMEDIES else REMEDIES[code]
    # Only a result under the same label takes the place of one.
    label = found.label or (result.label if result else None)
    if label and not code.startswith("dependency") and "{label}" not in template:
        template = template.replace("--requirement {id}", "--requirement {id} --label={label}")
        template = template.replace("=trace.json", "=trace.json --ponens-label={label}")
    return template.format(
        id=shlex.quote((found.label if code == "dependency_unmet" else requirement) or ""),
        test=shlex.quote(assessment.culprit.test.id) if assessment and assessment.culprit else "",
        oracle=shlex.quote((result and result.oracle) or "ORACLE"),
        label=shlex.quote(label or ""),
    ).rstrip()


def step_for(
    found: Standing,
    label: str | None,
    requirement: str | None,
    goal: str | None,
    item: str | None,
    required: bool = True,
) -> StepView:
    return {
        "kind": "optional" if found.state == "open" and not required else _KINDS[found.state],
        "label": label,
        "why": found.reason,
        "suggested": remedy(found, requirement),
        "requirement": requirement,
        "goal": goal,
        "item": item,
        "severity": None,
    }


def step_for_gap(gap: GapView) -> StepView:
    return {
        "kind": "refresh" if gap["derived"] and gap["state"] == "out_of_date" else "gap",
        "label": gap["statement"],
        "why": f"open {gap['kind']} ({gap['severity']})",
        "suggested": gap["suggested_check"] or "",
        "requirement": gap.get("requirement"),
        "goal": None,
        "item": gap["id"],
        "severity": gap["severity"],
    }


def in_order(steps: list[StepView]) -> list[StepView]:
    return sorted(
        steps,
        key=lambda s: (_PRIORITY.index(s["kind"]), _SEVERITY.get(s["severity"], 2), s["goal"] or "", s["item"] or ""),
    )
