import json

from support.library import UNCAPPED
from support.policies import artifact, document


def lines(project, *arguments):
    done = project.ponens("explain", *arguments)
    assert done.status == 0, done.text
    return [" ".join(line.split()) for line in done.out.splitlines()]


def test_a_met_requirement_shows_its_cases_and_no_others(recorded):
    said = lines(recorded, "late-fee")
    assert said[0] == "met late-fee"
    assert {"met late_fee in library/loans.py, run by 4 cases", "Evidence from 2 tests: 4 passed"} <= set(said)
    assert "passed tests/test_loans.py::test_daily_fee[4-100]" in said
    assert not [line for line in said if "renewal" in line or "names no symbols" in line]


def test_a_failure_comes_first_and_the_last_line_is_what_to_type(recorded):
    recorded.edit(*UNCAPPED).record()
    said = lines(recorded, "late-fee")
    at = said.index("Evidence from 2 tests: 1 failed, 3 passed")
    assert said[at + 1 : at + 3] == [
        "failed tests/test_loans.py::test_fee_is_capped",
        "tests/test_loans.py:26: assert 9125 == 500",
    ]
    recorded.edit(UNCAPPED[0], "return value", "return min(cap, value)").run(*said[-1].split())
    assert "passed tests/test_loans.py::test_fee_is_capped" in lines(recorded, "late-fee")


def test_says_what_changed_and_which_tests_it_touches(recorded):
    said = lines(recorded.edit("library/periods.json", "7", "8"), "loan-period")
    at = said.index("Changed since")
    assert said[at + 1 : at + 3] == [
        "out of date library/periods.json changed",
        "affects tests/test_periods.py::test_books",
    ]
    assert said[-1].endswith("--ponens-refresh")


def test_dependencies_gaps_suggestions_and_long_lists(library):
    library.append(
        "bindings.yaml", "#\n  - {id: marks, text: Shelf marks., tests: tests/test_marks.py, allow_skips: true}"
    )
    library.append("bindings.yaml", "#\n  - {id: all, text: All., tests: tests/test_periods.py, depends_on: unbound}")
    library.append("bindings.yaml", "#\n  - {id: unbound, text: Unbound.}")
    test = """
        import pytest
        from library import loans

        def helper():
            return loans.shelf_mark("austen")

        @pytest.mark.parametrize("n", range(30))
        def test_mark(n):
            if n == 29:
                loans.due_in("book")
                pytest.skip("no shelf")
            assert helper() == "AUS"
    """
    library.write({"tests/test_marks.py": test}).record()
    said = lines(library, "marks")
    assert "... and 10 more: ponens explain marks --all" in said
    assert "missing marks: 1 case skipped: tests/test_marks.py::test_mark[29]" in said
    assert "- {file: library/loans.py, symbols: [shelf_mark]}" in said
    assert sum(line.startswith("passed") for line in lines(library, "marks", "--all")) == 29
    found = library.ponens("explain", "all", "--json").json()
    assert (found["dependencies"], found["gaps"]) == ({"unbound": "open"}, [])
    assert [step["suggested"] for step in found["next"]] == ["ponens explain unbound"]


def test_a_goal_item_of_another_writer(project):
    item = {"id": "s1", "label": "Refunds are safe", "component": {"function": "refund"}}
    goals = [{"id": "g", "acceptance": [item | {"evidence": {"artifact": "VerificationResult"}}]}]
    refuted = artifact("v", "VerificationResult", step=1, status="refuted", target_symbol="refund")
    project.write({"t.json": json.dumps(document("Verify", artifacts=[refuted], goals=goals))})
    said = lines(project, "g/s1", "t.json")
    assert said[:2] == ["failed g/s1", "text Refunds are safe"]
    assert said[-1].startswith("ponens verify")


def test_an_unknown_id_gets_the_nearest_spelling(recorded):
    done = recorded.ponens("explain", "latefee")
    assert (done.status, "Did you mean 'late-fee'?" in done.err) == (2, True)


def test_a_sign_off_beside_the_tests(recorded):
    signing = ("--oracle=attestor", "--requirement=renewals", '--target={"signer": "the branch librarian"}')
    assert recorded.ponens("verify", *signing).status == 0
    said = lines(recorded, "renewals")
    assert said[said.index("Evidence from oracles: 1 result") + 1] == "passed attestor for Loan.renew (attested), fresh"
    assert "the branch librarian" in recorded.ponens("report", "--format", "csv").out
