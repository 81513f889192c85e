"""The seven rules of a row, and which results a row goes by."""

import json

import pytest

from support.records import FAILED, MET, NO_EVIDENCE, OUT_OF_DATE, REFERENCE, Record, declared

INCONCLUSIVE = ("open", "inconclusive")
UNKNOWN = ("out_of_date", "freshness_unknown")


def code(*symbols, file="payments.py", **more):
    return [{"file": file, "symbols": list(symbols), **more}]


class TestSevenRules:
    def test_a_symbol_that_is_not_there_comes_before_everything(self, shop):
        record = Record()
        record.result("failed", "rebate")
        found = shop.require(code=code("rebate")).requirement(record)
        assert (found["state"], found["reason"]) == ("open", "symbol not found in payments.py")
        assert found["symbols"][0]["bound"] is False

    def test_an_undeclared_row_is_open_whatever_its_evidence(self, shop):
        record = Record()
        record.result()
        found = shop.requirement(record)
        assert (found["reason_code"], found["reason"]) == ("not_declared", "not yet in the record")

    def test_no_evidence(self, shop):
        found = shop.requirement(declared())
        assert (found["state"], found["reason"], found["evidence"]) == ("open", "no evidence yet", None)

    @pytest.mark.parametrize(
        ("payload", "reason"),
        [
            ({"counterexample": "amount = -1"}, "amount = -1"),
            ({"counterexample": {"amount": -1}}, '{"amount":-1}'),
            ({"result": {"refuted": {"counterexample": "x = 0"}}}, "x = 0"),
            ({}, "the last check failed"),
        ],
    )
    @pytest.mark.parametrize("status", ["failed", "refuted"])
    def test_a_failure_gives_its_counterexample_even_when_out_of_date(self, shop, status, payload, reason):
        record = declared()
        record.mark(record.result(status, **payload))
        found = shop.requirement(record)
        assert (found["state"], found["reason"]) == ("failed", reason)

    def test_out_of_date_comes_before_too_weak(self, shop):
        record = declared()
        record.mark(record.result(strength="attested"))
        found = shop.requirement(record)
        assert (found["state"], found["reason"]) == ("out_of_date", "the code or the model changed since")

    @pytest.mark.parametrize(
        ("has", "needs", "reason"),
        [
            ("proof", "proof", None),
            ("proof", "tests", None),
            ("sat", "proof", "witnessed, needs proved"),
            ("tests", "sat", "tested, needs witnessed"),
            ("static_analysis", "tests", "checked, needs tested"),
            ("attested", "static_analysis", "attested, needs checked"),
            ("attested", "attested", None),
            (None, "attested", "unranked, needs attested"),
            ("prof", "attested", "unranked, needs attested"),
        ],
    )
    def test_the_ladder_of_grades(self, shop, has, needs, reason):
        record = declared()
        record.result(strength=has)
        found = shop.require(conformance={"strength": needs}).requirement(record)
        assert (found["state"], found["reason"]) == ("open" if reason else "met", reason)

    def test_met(self, shop):
        record = declared()
        name = record.result()
        found = shop.requirement(record)
        assert (found["state"], found["reason"], found["required_grade"]) == ("met", None, "tested")
        assert found["evidence"] == {
            "artifact_id": name,
            "grade": "tested",
            "status": "passed",
            "freshness": "fresh",
            "oracle": "tester",
            "producer_action_id": 1,
            "counterexample": None,
        }


class TestBound:
    SOURCE = '''
        """def in_docstring(): ..."""
        # def in_comment(): ...
        assigned = 1

        @decorated
        async def coroutine(): ...

        class Ledger:
            def add(self):
                def inner(): ...

        try:
            def guarded(): ...
        except ImportError:
            pass
    '''

    @pytest.mark.parametrize(
        ("symbol", "bound"),
        [
            *((name, True) for name in ("coroutine", "Ledger", "Ledger.add", "add", "Ledger.add.inner", "guarded")),
            *((name, False) for name in ("in_docstring", "in_comment", "assigned", "Other.add", "dd")),
        ],
    )
    def test_symbols_are_found_by_parsing(self, shop, symbol, bound):
        shop.require(code=code(symbol)).project.write({"payments.py": self.SOURCE})
        assert shop.requirement(Record())["symbols"][0]["bound"] is bound

    def test_the_disk_wins_over_the_symbols_that_a_trace_lists(self, shop):
        record = declared("rebate")
        record.add("SourceCode", path="payments.py", symbols=["rebate"])
        record.result(symbol="rebate")
        assert shop.require(code=code("rebate")).verdict(record) == ("open", "symbol_not_found")

    @pytest.mark.parametrize("file", ["payments.ts", "broken.py", "absent.py"])
    def test_what_cannot_be_parsed_is_said_to_be_unchecked(self, shop, file):
        shop.require(code=code("refund", file=file)).project.write({"payments.ts": "refund", "broken.py": "def ("})
        record = declared()
        record.add("SourceCode", path=file, symbols=["refund"])
        record.result()
        row = shop.requirement(record)["symbols"][0]
        assert (row["bound"], row["state"]) == (None, "met")
        assert "was not checked" in shop.project.ponens("trace", "requirements").out

    def test_a_missing_file_blocks_the_gate(self, shop):
        record = declared()
        record.result()
        verdict = shop.require(code=code("refund", file="absent.py")).gate(record)["verdict"]
        assert (verdict["exit_status"], [cause["code"] for cause in verdict["causes"]]) == (1, ["file_missing"])


class TestWhatIsAPass:
    @pytest.mark.parametrize(
        "status", ["partial", "unknown", "skipped", "error", "pending", "completed", "done", "", None, True, ["passed"]]
    )
    def test_any_other_status_is_open_even_after_a_pass(self, shop, status):
        record = declared()
        record.result()
        record.result(status)
        assert shop.verdict(record) == INCONCLUSIVE

    @pytest.mark.parametrize("doubt", [{"failed": 2}, {"confirmed": False}])
    def test_a_pass_that_doubts_itself_is_open(self, shop, doubt):
        record = declared()
        record.result(**doubt)
        assert shop.verdict(record) == INCONCLUSIVE

    def test_a_pass_that_is_also_rejected_fails(self, shop):
        record = declared()
        record.result(disposition="rejected")
        assert shop.verdict(record) == FAILED

    def test_case_and_spaces_do_not_hide_a_failure(self, shop):
        record = declared()
        record.result(" FAILED ")
        assert shop.verdict(record) == FAILED


class TestMatching:
    @pytest.mark.parametrize(
        "elsewhere",
        [
            {"symbol": "refund_all"},
            {"file": "other.py"},
            {"path": "legacy/payments.py"},
            {"files": ["a.py", "b.py"]},
            {"entry_symbol": "rebate"},
            {"reference_artifact_id": REFERENCE + "@v2"},
            {"symbol": None, "symbols": ["charge"], "engine": "e"},
            {"symbol": None, "fingerprint": {"subject_checksum": "x", "subject_ref": "refund_all"}},
        ],
    )
    def test_a_result_about_something_else_neither_meets_nor_fails(self, shop, elsewhere):
        record = declared()
        record.result(**elsewhere)
        assert shop.verdict(record) == NO_EVIDENCE
        record.result()
        record.result("failed", **elsewhere)
        assert shop.verdict(record) == MET

    def test_a_result_that_derives_from_another_symbol_does_not_match(self, shop):
        record = declared()
        model = record.add("IMLModel", target_symbol="defined_elsewhere")
        record.result(symbol=None, parents=[model])
        assert shop.verdict(record) == NO_EVIDENCE

    @pytest.mark.parametrize(
        "here",
        [
            {"file": "./payments.py"},
            {"files": ["a.py", ".\\payments.py"]},
            {"entry_symbol": "refund"},
            {"entry_symbol": ""},
            {"target_symbol": ""},
            {"symbol": None, "fingerprint": {"subject_checksum": "x", "subject_ref": "payments.py::refund"}},
        ],
    )
    def test_a_failure_is_seen_however_it_is_stamped(self, shop, here):
        record = declared()
        record.result()
        record.result("failed", **here)
        assert shop.verdict(record) == FAILED

    def test_one_name_in_two_files_is_told_apart_by_lineage(self, shop):
        shop.project.write({"legacy.py": "def refund(): ..."})
        shop.require(code=code("refund") + code("refund", file="legacy.py"))
        record = declared()
        record.result(parents=[record.add("SourceCode", path="./legacy.py")])
        assert [row["state"] for row in shop.requirement(record)["symbols"]] == ["open", "met"]

    @pytest.mark.parametrize(
        ("maps_to", "entries"), [([], ["refund", "charge"]), (["pay"], ["pay", "pay"]), (["r", "c"], ["r", "c"])]
    )
    def test_maps_to(self, shop, maps_to, entries):
        record = declared("refund", "charge")
        record.result(entry_symbol=entries[0])
        record.result(symbol="charge", entry_symbol="wrong")
        rows = shop.require(code=code("refund", "charge", maps_to=maps_to)).requirement(record)["symbols"]
        assert [(row["entry_symbol"], row["state"]) for row in rows] == [(entries[0], "met"), (entries[1], "open")]

    def test_the_best_result_under_another_model_is_shown_but_does_not_count(self, shop):
        record = declared()
        name = record.result(reference_artifact_id="ref:other")
        row = shop.requirement(record)["symbols"][0]
        assert (row["evidence"], row["other_evidence"]["artifact_id"]) == (None, name)


class TestOrder:
    @pytest.mark.parametrize(("first", "second", "verdict"), [("failed", "passed", MET), ("passed", "failed", FAILED)])
    def test_steps_decide_and_list_order_does_not(self, shop, first, second, verdict):
        record = declared()
        record.result(first)
        record.result(second)
        record.document["artifacts"].reverse()
        assert shop.verdict(record) == verdict

    @pytest.mark.parametrize("statuses", [("passed", "failed"), ("failed", "passed")])
    def test_opposite_verdicts_at_one_step_conflict(self, shop, statuses):
        record = declared()
        for status in statuses:
            record.result(status, step=1)
        assert shop.verdict(record) == ("open", "conflicting")

    def test_a_conflict_does_not_hide_a_plain_failure(self, shop):
        record = declared()
        record.result("failed", by="other", step=1)
        record.result("failed", step=2)
        record.result("passed", step=2)
        assert shop.verdict(record) == FAILED

    def test_two_labels_at_one_step_are_two_checks(self, shop):
        record = declared()
        record.result("passed", step=1, label="linux")
        record.result("failed", step=1, label="windows")
        assert shop.verdict(record) == FAILED

    @pytest.mark.parametrize("stale", ["a", "z"])
    def test_at_one_step_every_result_must_hold_whatever_its_id(self, shop, stale):
        record = declared()
        record.result(id="m", step=1)
        record.mark(record.result(id=stale, step=1))
        assert shop.verdict(record) == OUT_OF_DATE

    @pytest.mark.parametrize("apart", [{"step": None}, {"by": "other"}, {"label": "windows"}, {"label": 3.11}])
    def test_a_failure_that_the_later_pass_does_not_answer_stands_while_fresh(self, shop, apart):
        record = declared()
        failure = record.result("failed", **apart)
        record.step()
        record.result()
        found = shop.overview(record)
        assert found["requirements"][0]["state"] == "failed"
        assert found["evidence"]["by_symbol"]["refund"]["artifact_id"] == failure
        record.mark(failure)
        found = shop.overview(record)
        assert (found["requirements"][0]["state"], found["evidence"]["failed"]) == ("met", 0)

    @pytest.mark.parametrize("stamp", [{"file": "payments.py"}, {"entry_symbol": "refund"}])
    def test_a_writer_that_starts_to_stamp_still_answers_its_own_failure(self, shop, stamp):
        record = declared()
        record.result("failed")
        record.result(**stamp)
        found = shop.overview(record)
        assert (found["summary"]["gate"], found["evidence"]["failed"]) == ("pass", 0)

    @pytest.mark.parametrize("by", ["tester", "other"])
    def test_a_pass_does_not_displace_a_stronger_one_that_is_still_fresh(self, shop, by):
        record = declared()
        proof = record.result(strength="proof", by=by)
        record.result()
        assert shop.require(conformance={"strength": "proof"}).requirement(record)["evidence"]["artifact_id"] == proof
        record.mark(proof)
        assert shop.verdict(record) == OUT_OF_DATE

    def test_a_skip_does_not_clear_the_way_for_another_oracle(self, shop):
        record = declared()
        record.result("failed")
        record.result("skipped")
        assert shop.verdict(record) == INCONCLUSIVE
        record.result(by="other")
        assert shop.verdict(record) == FAILED

    @pytest.mark.parametrize(("by", "state"), [("pytest", "met"), ("other", "failed")])
    def test_a_run_of_ours_answers_only_the_same_oracle(self, library, by, state):
        record = Record()
        record.result("failed", "late_fee", by=by, reference_artifact_id="ref:req:late-fee")
        library.write({"trace.json": json.dumps(record.document)}).pytest("--ponens-trace=trace.json")
        assert library.states()["late-fee"] == state

    def test_a_proof_does_not_come_back_after_a_failure(self, shop):
        record = declared()
        record.result(strength="proof")
        record.result("failed")
        record.result()
        assert shop.require(conformance={"strength": "proof"}).verdict(record) == ("open", "weaker_than_required")


class TestDefeaters:
    @pytest.mark.parametrize("how", ["related", "target", "parent", "legacy"])
    def test_an_open_one_fails_the_row(self, shop, how):
        record = declared()
        source = record.add("SourceCode", path="payments.py")
        name = record.result(parents=[source])
        if how == "legacy":
            record.list("residuals", {"residual_id": "r", "kind": "defeater", "related_artifact_ids": [name]})
        elif how == "target":
            record.residual("defeater", target={"target_type": "artifact", "target_id": name})
        else:
            record.residual("defeater", name if how == "related" else source)
        assert shop.verdict(record) == ("failed", "defeated")

    @pytest.mark.parametrize(("status", "state"), [("addressed", "met"), ("waived", "met"), ("closd", "failed")])
    def test_only_a_known_status_closes_one(self, shop, status, state):
        record = declared()
        defeater = record.residual("defeater", record.result())
        record.add("ResidualResolution", residual_id=defeater, status=status, justification="checked")
        assert shop.verdict(record)[0] == state

    def test_a_contested_resolution_closes_nothing(self, shop):
        record = declared()
        defeater = record.residual("defeater", record.result())
        record.residual("defeater", record.add("ResidualResolution", residual_id=defeater, status="waived"))
        assert shop.verdict(record) == ("failed", "defeated")

    def test_new_evidence_is_not_contested_by_an_old_defeater(self, shop):
        record = declared()
        record.residual("defeater", record.result())
        record.result()
        assert shop.verdict(record) == MET


class TestFreshness:
    @pytest.mark.parametrize(
        ("payload", "verdict"),
        [
            ({"fingerprint": None}, UNKNOWN),
            ({"fingerprint": {"subject_ref": "refund"}}, UNKNOWN),
            ({"fingerprint": None, "engine": "e"}, MET),
            ({"fingerprint": {"task_checksum": "x"}}, MET),
            ({"valid_until": "2001-01-01"}, OUT_OF_DATE),
            ({"valid_until": "9999-12-31T23:59:59-12:00"}, MET),
            ({"valid_until": "next week"}, UNKNOWN),
            ({"fingerprint": {"subject_checksum": "x", "valid_until": "2001-01-01T00:00:00Z"}}, OUT_OF_DATE),
            (
                {"fingerprint": {"subject_checksum": "x", "valid_until": "2999-01-01"}, "valid_until": "2001-01-01"},
                OUT_OF_DATE,
            ),
        ],
    )
    def test_what_the_result_says_of_itself(self, shop, payload, verdict):
        record = declared()
        record.result(**payload)
        assert shop.verdict(record) == verdict

    @pytest.mark.parametrize(
        ("key", "mark", "verdict"),
        [
            *(("fr3-check", mark, OUT_OF_DATE) for mark in ("stale", "gone", "modified")),
            ("fr3", "stale", OUT_OF_DATE),
            ("fr3", "fresh", MET),
            ("fr", "fresh", UNKNOWN),
            ("fr3-check", {"odd": 1}, UNKNOWN),
        ],
    )
    def test_marks_in_the_trace(self, shop, key, mark, verdict):
        record = declared()
        record.result(id="fr3-check", fingerprint=None)
        record.mark(key, mark)
        assert shop.verdict(record) == verdict

    @pytest.mark.parametrize(
        ("model", "gap"),
        [({"checksum": "new"}, "stale-ref-a1"), ({"version": "2"}, "stale-ref-a1"), (None, "detached-ref-a1")],
    )
    def test_a_model_that_changed_or_went(self, shop, model, gap):
        record = Record().declare()
        record.result(reference_checksum="old", reference_version="1")
        found = shop.overview(record.model(**model) if model else record)
        assert found["requirements"][0]["state"] == "out_of_date"
        assert [(one["id"], one["state"], one["derived"]) for one in found["gaps"]] == [(gap, "out_of_date", True)]
        assert [step["kind"] for step in found["next"]] == ["refresh"]


class TestProjectRows:
    @pytest.fixture(autouse=True)
    def _no_symbols(self, shop):
        shop.require(code=[{"file": "payments.py"}])

    def test_shape(self, shop):
        record = declared("project")
        record.result()
        (row,) = shop.requirement(record)["symbols"]
        shown = [row[key] for key in ("scope", "file", "symbol", "entry_symbol", "bound", "state")]
        assert shown == ["project", "payments.py", None, "req:refunds", None, "met"]

    def test_a_result_with_no_subject_is_of_unknown_freshness(self, shop):
        record = declared("project")
        record.result(symbol=None)
        assert shop.verdict(record) == UNKNOWN

    @pytest.mark.parametrize(
        ("failure", "later"),
        [
            ({}, {"symbol": "charge"}),
            ({"file": "a.py"}, {"file": "b.py"}),
            ({"entry_symbol": "a"}, {"entry_symbol": "b"}),
        ],
    )
    def test_a_pass_elsewhere_does_not_mask_a_failure(self, shop, failure, later):
        record = declared("project")
        record.result("failed", **failure)
        record.result(**later)
        assert shop.verdict(record) == FAILED
