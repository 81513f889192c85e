"""Terminal output: problems first, in the words requirement, evidence, gap, record and gate."""

import re
from collections.abc import Iterable, Iterator, Sequence

from ponens.overview.view import GapView, GateReport, Integrity, Location, Loss, Overview, RequirementView, StepView
from ponens.overview.words import WORST_FIRST, count, some

_COLOURS = {
    "failed": 31,
    "lost": 31,
    "blocked": 31,
    "out_of_date": 33,
    "open": 33,
    "warning": 33,
    "met": 32,
    "pass": 32,
}
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_MARGIN = " " * 13
_ALL = 10**9


def plain(text: object) -> str:
    """Users' text cannot move the cursor, start a line of its own, or act as a command to a CI runner."""
    visible = _CONTROL.sub(lambda found: ascii(found.group())[1:-1], str(text))
    return visible.replace("##[", "## [").replace("→", "->")


def place(location: Location) -> str:
    return f"{location['file']}:{location['line']}" if location["line"] else location["file"]


class Page:
    """Lines of output. Everything that is added is made plain."""

    def __init__(self, colour: bool) -> None:
        self._colour = colour
        self._lines: list[str] = []

    def _paint(self, text: str, code: int | None) -> str:
        return f"\x1b[{code}m{text}\x1b[0m" if self._colour and code else text

    def heading(self, text: str, state: str = "") -> None:
        self._lines += [""] if self._lines else []
        self._lines.append(self._paint(plain(text), _COLOURS.get(state, 1)))

    def entry(self, state: str, text: object) -> None:
        self._lines.append(
            f"{self._paint(plain(state.replace('_', ' ')).ljust(12), _COLOURS.get(state))} {plain(text)}"
        )

    def detail(self, text: object, code: int | None = None) -> None:
        line = plain(text)
        # A runner reads a line that starts with `::` as a command, however far it is indented.
        self._lines.append(_MARGIN + self._paint("| " + line if line.lstrip().startswith("::") else line, code))

    def diff(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.detail(line, {"-": 31, "+": 32}.get(line[:1]))

    def more(self, hidden: int, command: str) -> None:
        if hidden > 0:
            self.detail(f"... and {hidden:,} more: {command}")

    def __str__(self) -> str:
        return "\n".join(self._lines)


def problems_first(requirements: Iterable[RequirementView]) -> list[RequirementView]:
    return sorted(requirements, key=lambda requirement: WORST_FIRST.index(requirement["state"]))


def evidence_of(requirement: RequirementView) -> str:
    tests = requirement.get("tests", {})
    parts = [requirement["evidence"]["grade"]] if requirement["evidence"] else []
    return ", ".join(parts + [f"{number:,} {outcome.replace('_', ' ')}" for outcome, number in sorted(tests.items())])


def _details(requirement: RequirementView) -> Iterator[str]:
    if requirement["reason"]:
        yield requirement["reason"]
    for row in requirement["symbols"]:
        if row["reason"] and row["reason"] != requirement["reason"]:
            yield f"{row['symbol'] or row['file']}: {row['reason']}"
        if "note" in row:
            yield row["note"]


def _requirements(page: Page, requirements: Iterable[RequirementView]) -> None:
    for requirement in requirements:
        label = "" if requirement["label"] == requirement["id"] else f"  {requirement['label']}"
        evidence = evidence_of(requirement) if requirement["state"] == "met" else ""
        page.entry(requirement["state"], requirement["id"] + label + (f"  ({evidence})" if evidence else ""))
        for line in _details(requirement):
            page.detail(line)


def _tally(overview: Overview) -> str:
    summary = overview["summary"]
    numbers = (summary["failed"], summary["out_of_date"], summary["open"], summary["met"])
    parts = [
        f"{number:,} {state.replace('_', ' ')}" for state, number in zip(WORST_FIRST, numbers, strict=True) if number
    ]
    return "Requirements: " + (", ".join(parts) or "none")


def add_gaps(page: Page, gaps: Sequence[GapView], most: int = _ALL) -> None:
    if gaps:
        page.heading(f"Gaps: {len(gaps):,}")
    for gap in gaps[:most]:
        where = f"{place(gap['location'])}: " if "location" in gap else ""
        page.entry(gap["state"], f"{gap.get('requirement', gap['id'])}: {where}{gap['statement']}")
    page.more(len(gaps) - most, "ponens gate --format json")


def add_steps(page: Page, steps: Sequence[StepView], most: int = _ALL) -> None:
    """Steps that come to the same command are shown once."""
    grouped: dict[tuple[str, str], dict[str, None]] = {}
    for step in steps:
        grouped.setdefault((step["kind"], step["suggested"]), {})[step["requirement"] or step["label"] or ""] = None
    if grouped:
        page.heading("Next")
    for (kind, suggested), names in list(grouped.items())[:most]:
        page.entry(kind, some(list(names)))
        page.detail(suggested)
    page.more(len(grouped) - most, "ponens gate")


def _losses(page: Page, title: str, state: str, losses: Sequence[Loss]) -> None:
    if losses:
        page.heading(f"{title}: {len(losses):,}")
    for loss in losses:
        page.entry(state, f"{loss['what']} {loss['id']} {loss['detail']}")
        facts = [f"at {place(loss['location'])}"] if "location" in loss else []
        facts += [f"requirement {some(names)}"] if (names := loss.get("requirements")) else []
        facts += [f"[{loss['fingerprint']}]"] if "fingerprint" in loss else []
        page.detail(", ".join(facts))
        if (tests := loss.get("tests")) and tests != [loss["id"]]:
            page.detail(f"{count(len(tests), 'test')}: {some(tests)}")
        if waiver := loss.get("waiver"):
            page.detail(
                f"{'waived' if state == 'waived' else 'awaits approval'} in {waiver['file']}: {waiver['reason']}"
            )
        if state != "waived":
            page.diff(loss.get("diff", ()))
            if "remedy" in loss:
                page.detail(loss["remedy"])


def _integrity(page: Page, integrity: Integrity) -> None:
    _losses(page, "Evidence lost", "lost", integrity["lost"])
    _losses(page, "Warnings", "warning", integrity.get("warnings", ()))
    _losses(page, "Waived", "waived", integrity.get("waived", ()))


def requirements_text(overview: Overview, *, colour: bool = False) -> str:
    page = Page(colour)
    page.heading(_tally(overview))
    _requirements(page, problems_first(overview["requirements"]))
    gate = overview["summary"]["gate"]
    page.heading(f"Gate: {gate}" if overview["requirements"] else "Gate: nothing to judge", gate)
    return str(page)


def overview_text(overview: Overview, *, colour: bool = False) -> str:
    page, record, counts = Page(colour), overview["record"], overview["evidence"]
    page.heading(_tally(overview))
    _requirements(page, problems_first(overview["requirements"]))
    add_gaps(page, overview["gaps"])
    add_steps(page, overview["next"])
    grades = [
        f"{number:,} {name.replace('_', ' ')}" for name, number in counts.items() if isinstance(number, int) and number
    ]
    page.heading("Evidence: " + (", ".join(grades) or "none"))
    sizes = f"{count(record['artifacts'], 'artifact')}, {count(record['actions'], 'action')}"
    page.heading(f"Record: {record['title'] or record['trace_id']}, {sizes}, {record['outcome'] or 'no outcome'}")
    requirements = overview["summary"]["gate"] if overview["requirements"] else "none (name them with --file)"
    page.heading(f"Gate: requirements {requirements}, policies {overview['gate']['state']}")
    for rule in overview["gate"]["rules"]:
        if rule["state"] != "pass":
            page.entry(rule["state"], rule["id"] + (f": {rule['note']}" if rule["note"] else ""))
    return str(page)


def integrity_text(integrity: Integrity, *, colour: bool = False) -> str:
    page = Page(colour)
    _integrity(page, integrity)
    if integrity["ok"]:
        page.heading("No evidence was lost.", "pass")
    return str(page)


def _verdict(page: Page, report: GateReport) -> None:
    verdict = report["verdict"]
    page.heading(
        verdict["headline"] + (f" (compared with {verdict['base']})" if verdict["base"] else ""), verdict["state"]
    )
    for cause in verdict["causes"]:
        page.entry("blocked", cause["message"])
        page.detail(cause["remedy"])


def gate_text(report: GateReport, *, colour: bool = False) -> str:
    page = Page(colour)
    _integrity(page, report["integrity"])
    if command := report["verdict"]["waive_command"]:
        page.heading("To accept these losses")
        page.detail(command)
    page.heading(_tally(report))
    listed = problems_first(report["requirements"])
    shown = max(len(listed) - report["summary"]["met"], 20)
    _requirements(page, listed[:shown])
    page.more(len(listed) - shown, "ponens trace requirements")
    add_gaps(page, report["gaps"], 20)
    add_steps(page, report["next"])
    _verdict(page, report)
    return str(page)


def run_summary(report: GateReport, *, colour: bool = False) -> str:
    """The few lines at the end of a pytest run."""
    page = Page(colour)
    problems = [requirement for requirement in problems_first(report["requirements"]) if requirement["state"] != "met"]
    _requirements(page, problems[:10])
    page.more(len(problems) - 10, "ponens gate")
    add_gaps(page, report["gaps"], 5)
    add_steps(page, report["next"], 3)
    _verdict(page, report)
    return str(page)
