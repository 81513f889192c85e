"""`depends_on`, `gate --only`, `needs` and `unknowns`."""

import pytest

from support.library import UNCAPPED
from support.records import FAILED, MET, Record, declared, refusal


def graph(shop, **nodes):
    """Each node is (its own status, or None for no evidence, then what it depends on)."""
    record = Record()
    for name, (status, *_) in nodes.items():
        record.declare(name, "project")
        if status:
            result = record.result("passed" if status == "stale" else status, reference_artifact_id=f"ref:req:{name}")
            record.mark(result, "stale" if status == "stale" else "fresh")
    shop.require(*({"id": name, "text": name, "depends_on": needed} for name, (_, *needed) in nodes.items()))
    return record


def reasons(found):
    return {one["id"]: (one["state"], one["reason"]) for one in found["requirements"]}


class TestDependsOn:
    @pytest.mark.parametrize(("status", "state"), [("failed", "failed"), ("stale", "out_of_date"), (None, "open")])
    def test_a_state_spreads_and_the_reason_gives_the_path(self, shop, status, state):
        found = shop.overview(graph(shop, a=("passed", "b"), b=("passed", "c"), c=(status,), d=("passed",)))
        assert reasons(found)["a"] == (state, f"a -> b -> c, which is {state.replace('_', ' ')}")
        assert found["summary"]["blocked_by"] == ["a", "b", "c"]
        assert [step["suggested"] for step in found["next"] if step["requirement"] == "a"] == ["ponens explain c"]

    def test_a_failure_anywhere_outranks_what_is_nearer(self, shop):
        record = graph(shop, a=(None, "b", "c"), b=("stale",), c=("passed", "d"), d=("failed",))
        assert reasons(shop.overview(record))["a"] == ("failed", "a -> c -> d, which is failed")

    @pytest.mark.parametrize(("status", "met"), [("passed", 3), ("failed", 0)])
    def test_cycles_are_visited_once(self, shop, status, met):
        record = graph(shop, a=("passed", "a", "b"), b=("passed", "c"), c=(status, "a"))
        assert shop.overview(record)["summary"]["met"] == met

    def test_a_missing_dependency_keeps_it_open(self, shop):
        found = shop.overview(graph(shop, a=("passed", "b"), b=("passed", "gone")))
        assert reasons(found)["a"] == ("open", "a -> b -> gone, which is not a requirement")
        assert found["requirements"][0]["reason_code"] == "dependency_missing"

    def test_a_missing_dependency_stays_visible_behind_a_worse_reason(self, shop):
        found = shop.overview(graph(shop, a=("failed", "gone")))
        assert [(gap["id"], gap["state"]) for gap in found["gaps"]] == [("a:dependency:gone", "missing")]
        assert [step["kind"] for step in found["next"]] == ["fix", "gap"]

    def test_it_may_name_a_goal_item(self, shop):
        record = graph(shop, a=("passed", "g2/i")).item(status="doing")
        found = shop.overview(record)
        assert (reasons(found)["a"], found["gaps"]) == (("open", "a -> g2/i, which is open"), [])

    def test_a_chain_longer_than_the_stack(self, shop):
        nodes = {f"r{n}": ("passed", f"r{n + 1}") for n in range(1100)} | {"r1100": ("failed",)}
        done = shop.project.ponens("gate", shop.save(graph(shop, **nodes)), "--only=r0", "--format=json")
        assert done.json()["summary"]["failed"] == 1101
        assert done.json()["requirements"][0]["reason"].endswith("r7 -> ... -> r1100, which is failed")


class TestOnly:
    @pytest.fixture
    def record(self, shop):
        nodes = {"a": ("passed", "b"), "b": ("passed", "a"), "c": ("passed", "d"), "d": ("failed",)}
        return graph(shop, **nodes, e=("passed", "b", "gone"))

    @pytest.mark.parametrize(
        ("only", "judged", "blocked_by"),
        [
            (["a"], 2, []),
            (["c"], 2, ["c", "d"]),
            (["a", "d"], 3, ["d"]),
            (["e"], 4, ["e", "gone"]),
        ],
    )
    def test_it_judges_and_counts_the_closure(self, shop, record, only, judged, blocked_by):
        report = shop.gate(record, options=[f"--only={name}" for name in only])
        assert (report["summary"]["requirements"], report["verdict"]["blocked_by"]) == (judged, blocked_by)
        assert report["verdict"]["exit_status"] == bool(blocked_by)
        assert {step["requirement"] for step in report["next"]} <= set(blocked_by)

    def test_an_unknown_id_is_an_error(self, shop, record):
        assert "no requirement 'gone'" in refusal(shop.project.ponens("gate", shop.save(record), "--only=gone"))


class TestUnknowns:
    @pytest.fixture
    def ask(self, shop):
        def ask(*unknowns, status="passed"):
            record = declared("refund", "charge")
            record.result(status)
            record.result(symbol="charge")
            code = [{"file": "payments.py", "symbols": ["refund", "charge"]}]
            found = shop.require(code=code, unknowns=unknowns).overview(record)
            return found, found["requirements"][0]

        return ask

    def test_a_scoped_one_holds_its_rows_and_the_requirement(self, ask):
        _, requirement = ask({"id": "rounding", "text": "Half up?", "symbols": ["charge"]})
        assert [row["state"] for row in requirement["symbols"]] == ["met", "open"]
        assert (requirement["state"], requirement["reason"]) == ("open", "rounding is unsettled: Half up?")

    def test_an_unscoped_one_holds_only_the_requirement(self, ask):
        _, requirement = ask({"id": "legal"})
        assert [row["state"] for row in requirement["symbols"]] == ["met", "met"]
        assert (requirement["reason_code"], requirement["reason"]) == ("open_unknown", "legal is unsettled")

    def test_each_has_its_gap_and_its_step_and_none_hides_a_failure(self, ask):
        found, requirement = ask({"id": "a", "symbols": "refund"}, {"id": "b"}, {"id": "c"}, status="failed")
        names = [f"refunds:unknown:{name}" for name in "abc"]
        assert requirement["state"] == "failed"
        assert [gap["id"] for gap in found["gaps"]] == names
        assert [step["item"] for step in found["next"] if step["kind"] == "gap"] == names


class TestNeedsOfOtherWriters:
    @pytest.mark.parametrize(
        ("results", "verdict"),
        [
            ([("passed", "x"), ("passed", "y")], MET),
            ([("passed", "x"), ("passed", None)], ("open", "label_missing")),
            ([("failed", "x"), ("passed", "y")], FAILED),
            ([("failed", "x")], FAILED),
            ([("passed", "x"), ("passed", "y"), ("skipped", "y")], ("open", "inconclusive")),
            ([("passed", "x"), ("passed", "y"), ("failed", "y")], FAILED),
        ],
    )
    @pytest.mark.parametrize("order", [1, -1])
    def test_every_outcome_takes_part_and_order_decides_nothing(self, shop, results, verdict, order):
        record = declared()
        for number, (status, label) in list(enumerate(results))[::order]:
            record.result(status, label=label, by=f"oracle-{number}")
        assert shop.require(needs=["x", "y"]).verdict(record) == verdict


class TestNeedsOfPytest:
    @pytest.fixture
    def matrix(self, library):
        return library.edit("bindings.yaml", "up to the cap.\n", "up to the cap.\n    needs: [old, new]\n")

    def test_each_label_needs_a_fresh_pass(self, matrix):
        matrix.record("--ponens-label=old")
        report = matrix.gate()
        assert reasons(report)["late-fee"] == ("open", "no evidence under the label new")
        assert [step["suggested"] for step in report["next"]] == ["pytest --ponens-trace=trace.json --ponens-label=new"]

        matrix.record("--ponens-label=new")
        assert matrix.gate()["verdict"]["state"] == "pass"

        matrix.edit("library/rules.py", "min(value, cap)", "min(cap, value)").record("--ponens-label=new")
        report = matrix.gate()
        state, reason = reasons(report)["late-fee"]
        assert (state, reason.partition(":")[0]) == ("out_of_date", "under the label old")
        assert "--ponens-label=old" in report["next"][0]["suggested"]

    @pytest.mark.parametrize(("action", "state"), [("pytest.skip()", "open"), ("assert False", "failed")])
    def test_one_job_of_a_matrix_holds_it_back(self, matrix, action, state):
        guard = f"    if os.environ.get('JOB') == 'old':\n        {action}\n    assert fee > 0"
        matrix.edit("tests/test_loans.py", "    assert fee > 0", guard).append("tests/test_loans.py", "import os")
        for label in ("old", "new"):
            matrix.record(f"--ponens-label={label}", trace=f"{label}.json", env={"JOB": label})
        assert matrix.states("old.json", "new.json") == matrix.states("new.json", "old.json")
        assert matrix.states("old.json", "new.json") == {"late-fee": state, "renewals": "met", "loan-period": "met"}

    def test_a_failure_under_a_needed_label_stands_until_that_label_runs_again(self, matrix):
        matrix.edit(*UNCAPPED).record("--ponens-label=old")
        matrix.edit("library/rules.py", "return value", "return min(value, cap)").record("--ponens-label=new")
        assert matrix.states()["late-fee"] == "failed"
        matrix.record("--ponens-label=old")
        assert matrix.states()["late-fee"] == "met"
