"""Where one row of a requirement stands."""

from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from ponens.bindings.model import Requirement, Row, Unknown
from ponens.errors import nearest
from ponens.overview.evidence import Evidence
from ponens.overview.results import Result, standing, standing_failure
from ponens.overview.view import Location, State
from ponens.overview.words import RECORD, REMEDIES, WORST_FIRST, count, grade, verify_command
from ponens.source.symbols import matching
from ponens.trace.results import files_of
from ponens.trace.vocabulary import strength_rank


class Standing(NamedTuple):
    state: State
    code: str | None = None
    reason: str | None = None
    result: Result | None = None
    label: str | None = None
    advice: str | None = None
    """What to do, where that is known better than the code's usual remedy says."""

    @property
    def location(self) -> Location | None:
        assessment = self.result.assessment if self.result else None
        at_fault = assessment and assessment.culprit and self.code == assessment.code
        return assessment.culprit.location if at_fault and assessment and assessment.culprit else None


def worst(standings: list[Standing]) -> Standing:
    return min(standings, key=lambda one: WORST_FIRST.index(one.state))


def conflict(failure: Result) -> Standing:
    return Standing("open", "conflicting", f"a pass and a failure conflict at step {failure.step}", failure)


def unsettled(unknown: Unknown) -> Standing:
    reason = f"{unknown.id} is unsettled: {unknown.text}".rstrip(": ")
    return Standing("open", "open_unknown", reason, advice=REMEDIES["open_unknown"].format(unknown=unknown.id))


def _failed(results: list[Result]) -> Standing | None:
    failure, contradicted = standing_failure(results) or (None, False)
    if failure and not contradicted:
        since = f" (since then, {failure.changed})" if failure.changed else ""
        return Standing("failed", "failed", (failure.counterexample or "the last check failed") + since, failure)
    if defeated := next((result for result in results if result.defeater), None):
        return Standing("failed", "defeated", f"an open defeater contests the evidence: {defeated.defeater}", defeated)
    return conflict(failure) if failure else None


def _short(result: Result) -> Standing | None:
    """What keeps a result that did not fail from counting."""
    if result.freshness == "out_of_date":
        return Standing("out_of_date", "out_of_date", result.changed or "the code or the model changed since", result)
    # A result about no symbol has nothing whose freshness could be known.
    if result.freshness == "unknown" or result.symbol is None:
        return Standing("out_of_date", "freshness_unknown", "freshness unknown", result)
    if result.verdict == "pass":
        return None
    if result.assessment:
        return Standing("open", result.assessment.code, result.assessment.reason, result)
    payload = result.artifact.payload
    detail = "it counts failures" if payload.failed else "unconfirmed" if payload.confirmed is False else payload.note
    said = f"the last check was {result.status}" if result.status else "the last check has no status"
    return Standing("open", "inconclusive", said + (f": {detail}" if detail else ""), result)


def _must_hold(results: list[Result]) -> list[Result]:
    """The results that no other can make up for: pytest's, and other writers' last words."""
    theirs = [result for result in results if not result.stamp]
    ours = max((result.step for result in results if result.stamp and result.is_fresh_pass), default=None)
    last_words = (result for result in theirs if result.step == theirs[0].step)
    return [
        *(result for result in results if result.assessment),
        *(result for result in last_words if ours is None or (result.freshness == "fresh" and ours <= result.step)),
    ]


def weigh(results: list[Result], strength: str | None, *, every: bool = False) -> Standing:
    """Rules 3 to 7, over the results that stand. With `every`, each result must be a pass."""
    if len(results) > 1:
        # That no test is bound says nothing against other evidence.
        results = [r for r in results if not (r.assessment and r.assessment.code == "no_tests")]
    # 3. No evidence.
    if not results:
        return Standing("open", "no_evidence", "no evidence yet")
    # 4. Failed.
    if failed := _failed(results):
        return failed
    # 5. Out of date, or no verdict.
    binding = _must_hold(results) + [r for r in results if every and r.verdict == "neither" and r.freshness == "fresh"]
    if short := [found for result in binding if (found := _short(result))]:
        return worst(short)
    # 6. Too weak.
    best = min((result for result in results if not _short(result)), key=lambda result: result.rank, default=None)
    if best is None or best.rank > strength_rank(strength):
        enough = (r for r in results if best is None or (r.verdict != "fail" and r.rank <= strength_rank(strength)))
        if lapsed := next(filter(None, map(_short, enough)), None):
            return lapsed
        assert best is not None
        return Standing("open", "weaker_than_required", f"{grade(best.strength)}, needs {grade(strength)}", best)
    # 7. Met.
    return Standing("met", result=best)


def _is_later(one: Result, other: Result) -> bool:
    # Steps from two merged traces say nothing about each other; clocks do.
    if one.run and other.run and one.run.time != other.run.time:
        return one.run.time > other.run.time
    return one.step >= other.step


def unobserved_last_word(results: list[Result]) -> Result | None:
    """A sign-off or an asserted result that no observed run has followed."""
    observed = [result for result in results if result.stamp and result.stamp.observed]
    others = (result for result in results if not (result.stamp and result.stamp.observed))
    return next((other for other in others if all(_is_later(other, result) for result in observed)), None)


def _weigh_for(requirement: Requirement, results: list[Result], strength: str | None, every: bool = False) -> Standing:
    if requirement.authority != "observed":
        return weigh(results, strength, every=every)
    found = weigh([result for result in results if result.stamp and result.stamp.observed], strength, every=every)
    if found.state != "failed" and (asserted := unobserved_last_word(results)):
        reason = f"the latest evidence, from {asserted.oracle or 'an unnamed oracle'}, is not an observed run"
        return Standing("open", "not_observed", reason, asserted)
    return found


def _advice(requirement: Requirement, row: Row, found: Standing) -> str | None:
    """The oracle that can give the strength which is asked for, where pytest is not the one."""
    if requirement.strength == "proof" and row.symbol and found.code in ("no_evidence", "weaker_than_required"):
        return verify_command(requirement.id, "crosshair")
    if requirement.strength == "attested" and found.code == "no_evidence" and requirement.authority == "any":
        return verify_command(requirement.id, "attestor", "--target", '{"signer": "your name"}')
    return None


class Rows:
    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self._items = {item.id for goal in evidence.trace.goals for item in goal.acceptance or ()}
        self._by_name: dict[str, dict[str | None, list[Result]]] = {}
        self._definitions: dict[str, dict[str, list[str]]] = {}
        self._absences: dict[str, str | None] = {}
        self._shared: dict[tuple[object, ...], Standing] = {}

    def is_declared(self, requirement: Requirement, row: Row) -> bool:
        return requirement.implicit or requirement.item(row) in self._items

    def is_bound(self, row: Row) -> bool | None:
        """The disk decides, whatever symbols the trace lists. None where it cannot tell."""
        source = self.evidence.facts.sources.get(row.file)
        if row.symbol is None or source is None or source.symbols is None:
            return None
        if row.symbol in source.symbols:
            return True
        if row.file not in self._definitions:
            self._definitions[row.file] = defaultdict(list)
            for name in source.symbols:
                self._definitions[row.file][name.rpartition(".")[2]].append(name)
        return bool(matching(row.symbol, self._definitions[row.file][row.symbol.rpartition(".")[2]]))

    def _absent(self, requirement: Requirement) -> str | None:
        """A misspelt path never changes, so it would keep the evidence fresh for good."""
        if requirement.id not in self._absences:
            sources = self.evidence.facts.sources
            named = (*(code.file for code in requirement.code), requirement.model_file, *requirement.files)
            absent = (path for path in named if path and path in sources and not sources[path].exists)
            self._absences[requirement.id] = next(absent, None)
        return self._absences[requirement.id]

    @cached_property
    def _known_symbols(self) -> set[str | None]:
        known = {artifact.payload.target_symbol for artifact in self.evidence.trace.artifacts} - {None}
        known.update(row.symbol for one in self.evidence.requirements.values() for row in one.rows if row.symbol)
        for source in self.evidence.facts.sources.values():
            known.update(form for name in source.symbols or () for form in (name, name.rpartition(".")[2]))
        return known

    def _subject(self, result: Result) -> str | None:
        """A subject may be free text, which rules a result out of no row. This is one that is plainly a symbol."""
        return result.symbol if result.symbol in self._known_symbols else None

    def _is_about(self, result: Result, requirement: Requirement, row: Row) -> bool:
        payload = result.artifact.payload
        if payload.entry_symbol and payload.entry_symbol != row.entry_symbol:
            return False
        if payload.target_symbol:
            if payload.target_symbol != row.symbol:
                return False
        elif self._subject(result) not in (None, row.symbol, row.entry_symbol, requirement.id) or (
            payload.symbols and isinstance(payload.symbols, list) and row.symbol not in payload.symbols
        ):
            return False
        stamped = files_of(payload)
        if not stamped and len(requirement.code) > 1:
            parents = (self.evidence.trace.by_id.get(name) for name in result.artifact.derived_from or ())
            bound = {code.file for code in requirement.code}
            stamped = tuple(path for parent in parents if parent for path in files_of(parent.payload) if path in bound)
        return not stamped or row.file in stamped

    def results(self, requirement: Requirement, row: Row) -> list[Result]:
        """The results for a row that still stand, latest first."""
        cited = self.evidence.by_reference.get(requirement.reference, [])
        if row.symbol is not None and cited:
            if (index := self._by_name.get(requirement.reference)) is None:
                index = self._by_name[requirement.reference] = defaultdict(list)
                for result in cited:
                    payload = result.artifact.payload
                    index[payload.target_symbol or payload.entry_symbol or self._subject(result)].append(result)
            names = {row.symbol, row.entry_symbol, requirement.id, None}
            cited = [r for name in names for r in index.get(name, ()) if self._is_about(r, requirement, row)]
        return standing((*cited, *self.evidence.by_row.get((requirement.id, row.file, row.symbol), ())))

    def _weigh(self, requirement: Requirement, row: Row) -> Standing:
        if row.symbol or (requirement.id, row.file, None) in self.evidence.by_row:
            return _weigh_for(requirement, self.results(requirement, row), requirement.strength)
        # Project rows that point at one model all go by every result for it, which is weighed once.
        asked = requirement.reference, requirement.strength, requirement.authority
        if asked not in self._shared:
            self._shared[asked] = _weigh_for(requirement, self.results(requirement, row), requirement.strength)
        return self._shared[asked]

    def judge(self, requirement: Requirement, row: Row) -> Standing:
        found = self._weigh(requirement, row)
        # 1. The symbol is not there.
        if self.is_bound(row) is False:
            name, defined = row.symbol or "", self.evidence.facts.sources[row.file].symbols or {}
            close = nearest(name, defined) or nearest(name.rpartition(".")[2], defined)
            advice = close and f"Correct {row.symbol} under `code:`, perhaps to {close}; then run: {RECORD}"
            return Standing("open", "symbol_not_found", f"symbol not found in {row.file}", found.result, advice=advice)
        # Whoever else wrote a result may have had the file. Ours were taken from this very folder.
        is_ours = found.result is not None and found.result.stamp is not None
        if is_ours and found.state in ("met", "open") and (path := self._absent(requirement)):
            return Standing("open", "file_missing", f"{path} matches no file", found.result)
        # 2. Not declared.
        if not self.is_declared(requirement, row):
            return Standing("open", "not_declared", "not yet in the record", found.result)
        if advice := _advice(requirement, row, found):
            found = found._replace(advice=advice)
        if found.code == "selector_unmatched" and found.result and found.result.run and found.result.run.narrowed:
            advice = f"Merge the other shards if there are any, or run every test: {RECORD}"
            found = found._replace(reason=f"{found.reason} in a run that was narrowed", advice=advice)
        further = [self._label(requirement, row, label) for label in requirement.needs]
        further += (unsettled(unknown) for unknown in requirement.unknowns if row.symbol in unknown.symbols)
        if requirement.protected and found.state == "met":
            further.append(self._protection(requirement, row))
        final = worst([found, *further])
        return final._replace(result=final.result or found.result)

    def _label(self, requirement: Requirement, row: Row, label: str) -> Standing:
        tested = self.evidence.tested((requirement.id, row.file, row.symbol), label)
        labelled = [r for r in self.results(requirement, row) if r.label == label and not r.assessment]
        if not (tested or labelled):
            missing = Standing("open", "label_missing", f"no evidence under the label {label}", label=label)
            if tied := self.evidence.other_builds.get(((requirement.id, row.file, row.symbol), label)):
                advice = verify_command(requirement.id, tied[1], f"--label={label}", f"--package={tied[0]}")
                return missing._replace(reason=f"{missing.reason} for this build of {tied[0]}", advice=advice)
            return missing
        found = _weigh_for(requirement, [*labelled, *filter(None, [tested])], "attested", every=True)
        return found._replace(reason=found.reason and f"under the label {label}: {found.reason}", label=label)

    def _protection(self, requirement: Requirement, row: Row) -> Standing:
        reports = self.evidence.mutations.get((requirement.id, row.file, row.symbol), [])
        fresh = [report for report in reports if report.freshness == "fresh" and report.stamp]
        if survivors := sum(len(report.stamp.survivors) for report in fresh if report.stamp):
            return Standing("open", "survivors", f"its tests miss {count(survivors, 'change')} to {row.symbol}")
        if any(report.verdict == "pass" for report in fresh):
            return Standing("met")
        if reports and not fresh:
            return Standing("out_of_date", "not_protected", f"since `ponens protect` ran, {reports[0].changed}")
        missing = "`ponens protect` has not checked it" if row.symbol else "it is protected but names no symbols"
        return Standing("open", "not_protected", missing)
