"""Acceptance items of goals, as requirements."""

import pytest

from support.records import MET, NO_EVIDENCE, OUT_OF_DATE, REFERENCE, Record, declared

DOING = ("open", "in_progress")
BLOCKED = ("failed", "contested")
WEAK = ("open", "weaker_than_required")


def typed(artifact="VerificationResult", component=None, **more):
    return Record().item(evidence={"artifact": artifact}, component=component or {"function": "refund"}, **more)


def bound(kind, **binding):
    return Record().item(kind=kind, binding=binding)


@pytest.mark.parametrize(
    ("status", "verdict"),
    [("done", MET), ("doing", DOING), ("blocked", BLOCKED), ("todo", NO_EVIDENCE), ("?", NO_EVIDENCE)],
)
def test_where_nothing_matches_the_stored_status_stands(shop, status, verdict):
    assert shop.item(typed(status=status)) == verdict


def test_items_follow_the_file_and_count_in_the_summary(shop):
    record = declared().item(label="Nice to have", kind="change", required=False, min_strength="sat")
    record.result()
    found = shop.overview(record)
    item = found["requirements"][1]
    shown = [item[key] for key in ("id", "label", "model", "kind", "required_grade", "required", "symbols")]
    assert shown == ["g2/i", "Nice to have", None, "change", "witnessed", False, []]
    assert found["summary"]["blocked_by"] == ["g2/i"]


def test_items_of_a_binding_are_not_requirements_of_their_own(shop):
    assert shop.overview(declared(), file=False)["requirements"] == []


@pytest.mark.parametrize("statuses", [("done", "blocked"), ("blocked", "done")])
def test_items_that_share_an_id_are_each_judged(shop, statuses):
    record = declared().list("goals", {"id": "g", "acceptance": [{"id": "i", "status": one} for one in statuses]})
    report = shop.gate(record, options=["--only", "g/i"])
    assert [one["id"] for one in report["requirements"]] == ["g/i", "g/i#2"]
    assert report["verdict"]["headline"] == "Gate blocked: 1 requirement failed"


class TestTyped:
    @pytest.mark.parametrize(
        ("status", "verdict"),
        [("proved", MET), ("sat", MET), ("refuted", BLOCKED), ("bounded", DOING), ("skipped", DOING), (None, DOING)],
    )
    def test_the_latest_result_overrides_the_stored_status(self, shop, status, verdict):
        record = typed(status="done")
        record.proof()
        record.proof(status)
        assert shop.item(record) == verdict

    @pytest.mark.parametrize(("wanted", "found"), [("tests", "GeneratedTests"), ("source_code", "SourceCode")])
    def test_an_artifact_with_no_verdict_counts_by_being_there(self, shop, wanted, found):
        record = typed(wanted, {"symbol": "payments.refund"})
        record.add(found, symbols=["refund"])
        assert shop.item(record) == MET

    def test_a_result_for_another_symbol_is_no_evidence_whatever_it_derives_from(self, shop):
        record = typed("ConformanceResult")
        record.result(symbol="charge", parents=[record.add("IMLModel", target_symbol="refund")])
        assert shop.item(record) == NO_EVIDENCE

    def test_nor_is_the_proof_of_a_goal_about_another_symbol(self, shop):
        record = typed()
        model = record.add("IMLModel", target_symbol="refund")
        for symbol, verdict in (("charge", NO_EVIDENCE), (None, MET)):
            goal = record.add("VerificationGoal", target_symbol=symbol, parents=[model])
            record.add("VerificationResult", status="proved", parents=[goal])
            assert shop.item(record) == verdict

    @pytest.mark.parametrize(("pattern", "verdict"), [("src/*.py", MET), ("src/pay.py", MET), ("pay.py", NO_EVIDENCE)])
    def test_files_are_found_through_the_lineage(self, shop, pattern, verdict):
        record = typed("TestResult", {"file": pattern})
        record.add("TestResult", status="passed", parents=[record.add("SourceCode", path="src/pay.py")])
        assert shop.item(record) == verdict

    @pytest.mark.parametrize(("reference", "verdict"), [(REFERENCE, MET), ("ref:other", NO_EVIDENCE)])
    def test_a_reference_must_be_cited(self, shop, reference, verdict):
        record = typed("ConformanceResult", reference=reference)
        record.result()
        assert shop.item(record) == verdict

    @pytest.mark.parametrize(("wanted", "verdict"), [("NEVER neg", MET), ("capped", BLOCKED), ("even", NO_EVIDENCE)])
    def test_a_property_picks_among_goals(self, shop, wanted, verdict):
        record = typed(property=wanted)
        record.proof("refuted", description="is capped")
        record.proof()
        assert shop.item(record) == verdict

    @pytest.mark.parametrize("about", ["a1", "a2"])
    def test_a_defeater_on_the_result_or_its_goal_blocks(self, shop, about):
        record = typed()
        record.proof()
        record.residual("defeater", about)
        assert shop.item(record) == BLOCKED

    @pytest.mark.parametrize("name", ["a", "z"])
    def test_a_defeater_is_not_hidden_by_a_pass_at_the_same_step(self, shop, name):
        record = typed("ConformanceResult")
        record.result(id="m", step=1)
        record.residual("defeater", record.result(id=name, step=1))
        assert shop.item(record) == BLOCKED

    def test_opposite_verdicts_at_one_step_conflict(self, shop):
        record = typed("ConformanceResult")
        record.result(step=1)
        record.result("failed", step=1)
        assert shop.item(record) == ("open", "conflicting")

    @pytest.mark.parametrize(("needs", "verdict"), [("tests", MET), ("proof", WEAK), ("prof", WEAK)])
    def test_done_below_the_least_strength_is_open(self, shop, needs, verdict):
        record = typed("ConformanceResult", min_strength=needs)
        record.result()
        assert shop.item(record) == verdict

    def test_a_bare_claim_of_done_has_no_strength(self, shop):
        assert shop.item(typed(status="done", min_strength="attested")) == WEAK

    @pytest.mark.parametrize(
        ("diff", "verdict"),
        [
            ({"summary": "Rewrote REFUND"}, OUT_OF_DATE),
            ({"target_symbol": "refund"}, OUT_OF_DATE),
            ({"target_symbol": "charge", "summary": "charge, as refund does"}, MET),
            ({"summary": "refund", "step": 1}, MET),
        ],
    )
    def test_a_later_edit_puts_a_proof_out_of_date(self, shop, diff, verdict):
        record = typed()
        record.proof()
        record.add("Diff", **diff)
        assert shop.item(record) == verdict

    @pytest.mark.parametrize(
        ("until", "verdict"), [("2999-01-01", MET), ("2001-01-01", OUT_OF_DATE), ("soon", OUT_OF_DATE)]
    )
    def test_an_observation_expires(self, shop, until, verdict):
        record = typed("Observation")
        record.add("Observation", status="observed", target_symbol="refund", valid_until=until)
        assert shop.item(record) == verdict


class TestBound:
    @pytest.mark.parametrize(
        ("statuses", "verdict"),
        [(["passed"], MET), (["passed", "failed"], BLOCKED), (["warning"], DOING), ([], NO_EVIDENCE)],
    )
    def test_obligation(self, shop, statuses, verdict):
        evaluations = ({"policy_id": "p", "status": status} for status in statuses)
        assert shop.item(bound("obligation", policy_id="p").list("policy_evaluations", *evaluations)) == verdict

    @pytest.mark.parametrize(
        ("status", "verdict"), [("waived", MET), ("acknowledged", NO_EVIDENCE), (None, NO_EVIDENCE)]
    )
    def test_gap(self, shop, status, verdict):
        record = bound("gap", residual_id="r")
        record.residual("unverified", id="r", status=status)
        assert shop.item(record) == verdict

    @pytest.mark.parametrize(("summary", "verdict"), [("Cap Refund", MET), ("Cap charge", NO_EVIDENCE)])
    def test_change(self, shop, summary, verdict):
        record = bound("change", symbol="refund")
        record.add("Diff", summary=summary)
        assert shop.item(record) == verdict

    @pytest.mark.parametrize(("status", "verdict"), [("proved", MET), ("refuted", BLOCKED), ("unknown", DOING)])
    def test_property(self, shop, status, verdict):
        record = bound("property", symbol="refund", property="negative")
        record.proof(status, number=1, goal_artifact_id=None, parents=None)
        assert shop.item(record) == verdict

    @pytest.mark.parametrize("number", [None, 1])
    @pytest.mark.parametrize("link", [{}, {"goal_artifact_id": None, "parents": None}])
    def test_a_proof_of_another_goal_with_the_same_number_does_not_count(self, shop, number, link):
        record = bound("property", symbol="refund", property="negative")
        record.add("VerificationGoal", target_symbol="refund", description="never negative", goal_id=number)
        record.proof(symbol="charge", number=number, **link)
        assert shop.item(record) == DOING
