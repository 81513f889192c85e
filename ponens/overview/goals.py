"""Acceptance items of goals, resolved afresh against the artifacts."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from functools import cached_property

from ponens.overview.evidence import Evidence
from ponens.overview.results import Result, is_contradicted, read_result, standing, standing_failure
from ponens.overview.rows import Standing
from ponens.overview.view import EvidenceView, Freshness
from ponens.overview.words import grade
from ponens.trace.model import Artifact, Component, Evaluation, Item, ItemBinding, Wanted
from ponens.trace.vocabulary import RESULT_TYPES, STRENGTHS, strength_rank

_SYNONYMS = {"decomposition": "statespaceanalysisresult", "tests": "generatedtests"}
_DONE = Standing("met")
_TODO = Standing("open", "no_evidence", "no evidence yet")
_DOING = Standing("open", "in_progress", "in progress")
_BLOCKED = Standing("failed", "contested", "a failed check or an open defeater contests the evidence")
_STORED = {"done": _DONE, "doing": _DOING, "blocked": _BLOCKED}


def _type(name: str) -> str:
    plain = name.lower().replace(" ", "").replace("_", "")
    return _SYNONYMS.get(plain, plain)


def _texts(value: object) -> list[str]:
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]


def required_strength(item: Item) -> str | None:
    return item.min_strength or (item.evidence.strength if isinstance(item.evidence, Wanted) else None)


def is_typed(item: Item) -> bool:
    return isinstance(item.evidence, Wanted) and bool(item.evidence.artifact and (item.component or item.reference))


class Goals:
    def __init__(self, evidence: Evidence, evaluations: Iterable[Evaluation]) -> None:
        self.evidence = evidence
        self.trace = evidence.trace
        self._evaluations: dict[str, set[str | None]] = defaultdict(set)
        for evaluation in evaluations:
            self._evaluations[evaluation.policy_id].add(evaluation.status)

    def _index(self, keys: Callable[[Artifact], Iterable[object]]) -> dict[object, list[Artifact]]:
        index: dict[object, list[Artifact]] = defaultdict(list)
        for artifact in self.trace.artifacts:
            for key in keys(artifact):
                index[key].append(artifact)
        return index

    @cached_property
    def _children(self) -> dict[object, list[Artifact]]:
        return self._index(lambda a: a.derived_from or ())

    @cached_property
    def _by_target(self) -> dict[object, list[Artifact]]:
        return self._index(lambda a: [a.payload.target_symbol] if a.payload.target_symbol else ())

    @cached_property
    def _by_listed(self) -> dict[object, list[Artifact]]:
        return self._index(lambda a: _texts(a.payload.symbols))

    @cached_property
    def _by_file(self) -> dict[object, list[Artifact]]:
        return self._index(lambda a: _texts(a.payload.file) + _texts(a.payload.path) + _texts(a.payload.files))

    @cached_property
    def _by_reference(self) -> dict[object, list[Artifact]]:
        return self._index(lambda a: [a.payload.reference_artifact_id])

    @cached_property
    def _by_goal(self) -> dict[object, list[Artifact]]:
        """VerificationGoals and their results, under the goal's artifact id and under its goal_id."""
        return self._index(
            lambda a: [(a.type, key) for key in (a.payload.goal_artifact_id, a.payload.goal_id) if key is not None]
        )

    @cached_property
    def _targeted(self) -> set[str]:
        """The artifacts whose lineage has a target_symbol."""
        return set(self._descendants((a for listed in self._by_target.values() for a in listed), lambda _: True))

    def _descendants(self, starts: Iterable[Artifact], admits: Callable[[Artifact], bool]) -> dict[str, Artifact]:
        pending, found = list(starts), {}
        while pending:
            if (artifact := pending.pop()).id not in found and admits(artifact):
                found[artifact.id] = artifact
                pending += self._children.get(artifact.id, ())
        return found

    def _about(self, component: Component) -> Iterable[Artifact]:
        if symbol := component.function or component.symbol:
            names = {symbol, symbol.rpartition(".")[2]}
            # A result for another symbol is not evidence for this one, whatever it derives from.
            targeted = self._descendants(
                (a for name in names for a in self._by_target.get(name, ())),
                lambda a: a.type not in RESULT_TYPES or a.payload.target_symbol in (None, *names),
            )
            listed = (a for name in names for a in self._by_listed.get(name, ()))
            return (targeted | self._descendants(listed, lambda a: a.id not in self._targeted)).values()
        pattern = component.file or component.path or ""
        paths = [p for p in self._by_file if fnmatchcase(str(p), pattern)] if set("*?[") & set(pattern) else [pattern]
        return self._descendants((a for path in paths for a in self._by_file.get(path, ())), lambda _: True).values()

    def _states(self, artifact: Artifact, wanted: str) -> bool:
        payload = artifact.payload
        texts = _texts(payload.description) + _texts(payload.property) + _texts(payload.properties)
        parents = (
            self.trace.by_id.get(name or "") for name in (payload.goal_artifact_id, *(artifact.derived_from or ()))
        )
        for goal in (*parents, *self._by_goal.get(("VerificationGoal", payload.goal_id), ())):
            if goal and goal.type == "VerificationGoal":
                texts += _texts(goal.payload.description) + _texts(goal.payload.src)
        exempt = not texts and artifact.type not in ("VerificationResult", "ConformanceResult")
        return exempt or any(wanted.lower() in text.lower() for text in texts)

    def _decide(self, artifacts: Iterable[Artifact]) -> Standing | None:
        known = self.evidence.results
        results = standing(known.get(a.id) or read_result(a) for a in artifacts if a.id in known or not a.payload.stamp)
        if not results:
            return None
        if failure := standing_failure(results):
            conflict = Standing("open", "conflicting", f"a pass and a failure conflict at step {failure.step}")
            return (conflict if is_contradicted(failure, results) else _BLOCKED)._replace(result=failure)
        last = results[0]
        payload = last.artifact.payload
        # An artifact that is not a verdict, such as a Diff, is evidence by being there.
        verdicts = last.artifact.type in ("VerificationResult", "ConformanceResult")
        needs_none = not verdicts and last.status is None and payload.confirmed is not False and not payload.failed
        if last.verdict != "pass" and not needs_none:
            return _DOING._replace(result=last)
        if self.evidence.defeater(last.artifact) or payload.goal_artifact_id in self.evidence.defeaters:
            return _BLOCKED._replace(result=last)
        stronger = [r for r in results if r.is_fresh_pass and r.rank < last.rank and not r.defeater]
        best = min(stronger, key=lambda r: r.rank) if stronger and not self._outdated(last) else last
        return _DONE._replace(result=best)

    def _typed(self, item: Item, kind: str) -> Standing | None:
        candidates = self._about(item.component) if item.component else self._by_reference.get(item.reference, [])
        return self._decide(
            artifact
            for artifact in candidates
            if _type(artifact.type) == _type(kind)
            and item.reference in (None, artifact.payload.reference_artifact_id)
            and (not item.property or self._states(artifact, item.property))
        )

    def _property(self, binding: ItemBinding) -> Standing | None:
        wanted = (binding.property or "").lower()
        pool = self._by_target.get(binding.symbol, [])
        if wanted:
            pool = [*pool, *self._untargeted_goals] if binding.symbol else self._goals
        goals = [g for g in pool if g.type == "VerificationGoal" and wanted in str(g.payload.description or "").lower()]
        keys = [("VerificationResult", key) for goal in goals for key in (goal.id, goal.payload.goal_id)]
        results = {result.id: result for key in keys for result in self._by_goal.get(key, ())}
        return (self._decide(results.values()) or _DOING) if goals else None

    @cached_property
    def _goals(self) -> list[Artifact]:
        return [artifact for artifact in self.trace.artifacts if artifact.type == "VerificationGoal"]

    @cached_property
    def _untargeted_goals(self) -> list[Artifact]:
        return [goal for goal in self._goals if not goal.payload.target_symbol]

    def _bound(self, kind: str | None, binding: ItemBinding) -> Standing | None:
        if kind == "obligation" and (statuses := self._evaluations.get(binding.policy_id or "")):
            return _BLOCKED if "failed" in statuses else _DONE if statuses == {"passed"} else _DOING
        if kind == "gap" and (residual := self.trace.residuals.get(binding.residual_id or "")):
            return _DONE if residual.status in ("addressed", "waived") else _TODO
        if kind == "change" and binding.symbol and binding.symbol.lower() in self.evidence.freshener.edits.all_text:
            return _DONE
        return self._property(binding) if kind == "property" else None

    def _outdated(self, result: Result) -> str | None:
        derived = self.evidence.freshener.outdated.get(result.id)
        return result.changed or (derived.statement if derived else None)

    def resolve(self, item: Item) -> Standing:
        found = None
        if is_typed(item) and isinstance(item.evidence, Wanted):
            found = self._typed(item, item.evidence.artifact or "")
        elif item.binding:
            found = self._bound(item.kind, item.binding)
        found = found or _STORED.get(item.status or "", _TODO)
        result, needed = found.result, required_strength(item)
        if found.state != "met":
            return found
        if result and (change := self._outdated(result)):
            return Standing("out_of_date", "out_of_date", f"the evidence is out of date: {change}", result)
        strength = result.strength if result else None
        if needed and (needed not in STRENGTHS or strength_rank(strength) > strength_rank(needed)):
            wanted = grade(needed) if needed in STRENGTHS else f"the unknown strength {needed!r}"
            return Standing("open", "weaker_than_required", f"{grade(strength)}, needs {wanted}", result)
        return found

    def evidence_view(self, item: Item, found: Standing) -> EvidenceView | None:
        if not (found.result and is_typed(item)):
            return None
        done = found.state == "met" or found.code == "weaker_than_required"
        freshness: Freshness = "out_of_date" if self._outdated(found.result) else "fresh" if done else "unknown"
        return {
            "artifact_id": found.result.id,
            "grade": grade(found.result.strength),
            "status": None,
            "freshness": freshness,
        }
