"""One result as judgement sees it, whoever wrote it, and which of several still stand."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from ponens.files import canonical
from ponens.overview.cases import Assessment
from ponens.overview.view import EvidenceView, Freshness
from ponens.overview.words import grade
from ponens.trace.model import Artifact, Payload
from ponens.trace.store import Run, Stamp
from ponens.trace.vocabulary import FAILING, PASSING, strength_rank

Verdict = Literal["pass", "fail", "neither"]


@dataclass(slots=True)
class Result:
    artifact: Artifact
    status: str | None
    verdict: Verdict
    strength: str | None
    oracle: str | None
    label: str | None
    symbol: str | None = None
    freshness: Freshness = "unknown"
    changed: str | None = None
    defeater: str | None = None
    run: Run | None = None
    assessment: Assessment | None = None
    """Set on what pytest's results for one row add up to."""

    @property
    def id(self) -> str:
        return self.artifact.id

    @property
    def step(self) -> int:
        return self.artifact.step or 0

    @property
    def stamp(self) -> Stamp | None:
        return self.artifact.payload.stamp

    @property
    def rank(self) -> int:
        return strength_rank(self.strength)

    @property
    def is_fresh_pass(self) -> bool:
        return self.verdict == "pass" and self.freshness == "fresh"

    @property
    def counterexample(self) -> str | None:
        if self.assessment:
            return self.assessment.reason if self.verdict == "fail" else None
        payload = self.artifact.payload
        found = payload.counterexample
        if found is None and isinstance(payload.result, dict) and isinstance(payload.result.get("refuted"), dict):
            found = payload.result["refuted"].get("counterexample")
        return found if found is None or isinstance(found, str) else canonical(found)

    def brief(self) -> EvidenceView:
        return {
            "artifact_id": self.id,
            "grade": grade(self.strength),
            "status": self.status,
            "freshness": self.freshness,
        }

    def view(self) -> EvidenceView:
        view = self.brief()
        view["oracle"], view["producer_action_id"] = self.oracle, self.artifact.step
        view["counterexample"] = self.counterexample
        return view


def _verdict(payload: Payload, status: str | None) -> Verdict:
    if status in FAILING:
        return "fail"
    return "pass" if status in PASSING and not payload.failed and payload.confirmed is not False else "neither"


def read_result(artifact: Artifact) -> Result:
    payload = artifact.payload
    said = payload.status or payload.disposition
    status = None if said is None else str(said).strip().lower()
    block = payload.oracle
    oracle = block.id if block else payload.engine if isinstance(payload.engine, str) else None
    strength = (block and block.evidence_strength) or payload.evidence_strength
    label = payload.stamp.label if payload.stamp else payload.label if isinstance(payload.label, str) else None
    return Result(artifact, status, _verdict(payload, status), strength, oracle, label)


def recency(result: Result) -> tuple[int, bool, str]:
    """Later is greater. At one step bad news is the later, so that list order never decides."""
    return result.step, result.verdict != "pass", result.id


def stream_of(result: Result) -> tuple[object, ...]:
    """A later result takes the place of an earlier one only if these are equal."""
    payload = result.artifact.payload
    about = (result.symbol, payload.entry_symbol, payload.reference_artifact_id, str(payload.file or payload.path))
    return result.artifact.type, result.oracle, result.label, *about


def standing(results: Iterable[Result]) -> list[Result]:
    """Those that nothing has superseded, latest first. Ours name what they replace, so each given here stands."""
    kept: list[Result] = []
    streams: dict[tuple[object, ...], list[Result]] = defaultdict(list)
    for result in results:
        (kept if result.stamp else streams[stream_of(result)]).append(result)
    for stream in streams.values():
        stream.sort(key=recency, reverse=True)
        last = stream[0]
        unbroken = last.is_fresh_pass
        for result in stream:
            unbroken = unbroken and result.verdict == "pass"
            undated_failure = result.verdict == "fail" and result.artifact.step is None
            if result.step == last.step or undated_failure or (unbroken and result.rank < last.rank):
                kept.append(result)
    return sorted(kept, key=recency, reverse=True)


def standing_failure(results: list[Result]) -> Result | None:
    """Among standing results, a failure that counts. One that is out of date yields to a fresh pass that followed."""
    passed_at = max((r.step for r in results if r.is_fresh_pass), default=None)
    rechecked = any(r.is_fresh_pass and r.stamp for r in results)
    for result in results:
        if result.verdict == "fail":
            if result.freshness != "out_of_date" or result.assessment or passed_at is None:
                return result
            if not (rechecked or passed_at > result.step):
                return result
    return None


def is_contradicted(failure: Result, results: list[Result]) -> bool:
    """Whether a pass was recorded at the very step of this failure."""
    if failure.stamp or failure.artifact.step is None:
        return False
    same = (r for r in results if r.artifact.step == failure.artifact.step and r.symbol == failure.symbol)
    return any(result.verdict == "pass" for result in same)
