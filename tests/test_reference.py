"""What we write, as PyPI's `ponens` reads it.

That package has our import name, so it lives in an environment of its own, installed as `ponens[schema]==1.22.0`.
REFERENCE_PONENS names its executable.
"""

import os

import pytest

from ponens.oracles import CodeLogicianOracle
from ponens.sdk import Session
from support.library import UNCAPPED
from support.manual import follow
from support.oracles import exits, verify

REFERENCE = os.environ.get("REFERENCE_PONENS")
pytestmark = [pytest.mark.network, pytest.mark.skipif(not REFERENCE, reason="REFERENCE_PONENS is not set")]

BINDINGS = """
    requirements:
      - id: late-fee
        entry: "file:rules.md"
        version: v1
        code: [{file: library/loans.py, symbols: [late_fee]}]
      - id: loan-period
        entry: "atlas:periods"
        tests: [tests/test_periods.py]
        code: [{file: library/loans.py, symbols: [due_in], maps_to: [period]}]
      - id: renewals
        entry: "atlas:renewals"
        code: [{file: library/loans.py, symbols: [Loan]}]
      - id: shelves
        entry: "atlas:shelves"
        tests: ["tests/test_loans.py::test_shelf_mark"]
        code: [{file: library/loans.py, symbols: [shelf_mark]}]
        conformance: {strength: proof}
      - id: untested
        entry: "atlas:untested"
        code: [{file: library/rules.py, symbols: [at_most]}]
"""
USUAL = {"late-fee": "met", "loan-period": "met", "renewals": "met", "shelves": "open", "untested": "open"}


def reference(project, *arguments):
    done = project.run(os.path.abspath(REFERENCE), "trace", *arguments)
    assert done.status == 0, done.text
    return done


def assert_agreed(project, states):
    theirs = reference(project, "requirements", "trace.json", "--file", "bindings.yaml", "--json").json()
    assert {one["id"]: one["state"] for one in theirs["requirements"]} == project.states() == states


@pytest.fixture
def modelled(library):
    return library.write({"bindings.yaml": BINDINGS, "rules.md": "A late return costs 25 cents a day.\n"})


def test_the_reference_holds_traces_against_its_schema(recorded):
    """Without its schema extra it would accept nearly anything, and these tests would show little."""
    recorded.edit("trace.json", '"category": "reasoning"', '"category": "musing"')
    done = recorded.run(os.path.abspath(REFERENCE), "trace", "validate", "--strict", "trace.json")
    assert done.status == 1 and "musing" in done.text


def test_it_reads_the_same_states_after_each_run(modelled):
    skip = ("tests/test_periods.py", "def test_books", "import pytest\n@pytest.mark.skip\ndef test_books")
    for edit, states in [
        (None, USUAL),
        (UNCAPPED, USUAL | {"late-fee": "failed"}),
        (("library/rules.py", "return value", "return min(cap, value)"), USUAL),
        (skip, USUAL | {"loan-period": "open"}),
    ]:
        (modelled.edit(*edit) if edit else modelled).record()
        reference(modelled, "validate", "--strict", "trace.json")
        assert_agreed(modelled, states)


def test_it_accepts_a_trace_recorded_without_a_requirements_file(library):
    (library.root / "bindings.yaml").unlink()
    library.record()
    reference(library, "validate", "--strict", "trace.json")


def test_it_reads_what_verify_records(modelled):
    modelled.record()
    for status, state in [(1, "failed"), (0, "met")]:
        verify(modelled, "subprocess-tester", exits(status), requirement="untested")
        reference(modelled, "validate", "--strict", "trace.json")
        assert_agreed(modelled, USUAL | {"untested": state})


def test_both_accept_a_sessions_trace(project, monkeypatch):
    monkeypatch.setenv("PONENS_OBJECTS_DIR", str(project.root / "objects"))
    monkeypatch.setenv("CODELOGICIAN_CLI", str(project.root / "not-installed"))
    follow(project, "docs/sdk.md")
    with Session(path=project.root / "trace.json") as session:
        for answer in ({"status": "proved"}, {"status": "sat"}, {"status": "refuted", "counterexample": "let a = 1"}):
            session.verify({"iml_code": "let a = 1"}, CodeLogicianOracle(lambda *_, answer=answer: answer))
        session.test(exits(0, subject_ref="build"), "subprocess-tester")
        session.verify(exits(1), "analyzer")
        session.observe({"path": project.root / "trace.json", "max_age": "1h"}, "monitor")
        session.judge({"command": "echo true"}, "judge")
        session.attest({"signer": "release manager"}, "attestor")
        policy = {"kind": "process", "scope": "trace", "severity": "error", "formula": "G(Verify -> P EditFile)"}
        session.trace["policies"] = [{"policy_id": "edit-first", "name": "edit-first", **policy}]
    assert project.ponens("trace", "validate", "--strict", "trace.json").status == 0
    reference(project, "validate", "trace.json")
    ours, theirs = project.ponens("trace", "check", "--json"), reference(project, "check", "trace.json", "--json")
    assert [one["status"] for one in ours.json()] == [one["status"] for one in theirs.json()] == ["passed"]
