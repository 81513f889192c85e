"""The rest of the overview: gaps, the policy gate, next steps, counts and the record."""

import shlex

import pytest

from support.library import UNCAPPED
from support.records import REFUNDS, Record, declared


class TestGaps:
    def test_states_and_counts(self, shop):
        states = {
            "assumption": "assumed",
            "limitation": "assumed",
            "defeater": "failed",
            "needs_rereasoning": "out_of_date",
            "open_question": "missing",
            "unverified": "missing",
            "coverage_regression": "missing",
        }
        record = Record()
        for kind in states:
            record.residual(kind)
        found = shop.overview(record, file=False)
        assert {gap["kind"]: gap["state"] for gap in found["gaps"]} == states
        assert found["counts"]["gaps"] == {"missing": 3, "assumed": 2, "failed": 1, "out_of_date": 1}

    def test_the_most_severe_come_first(self, shop):
        record = Record()
        for severity in ("info", None, "critical", "low", "high"):
            record.residual("unverified", severity=severity)
        found = [gap["severity"] for gap in shop.overview(record, file=False)["gaps"]]
        assert found == ["critical", "high", "medium", "low", "info"]

    def test_only_open_residuals_are_gaps(self, shop):
        record = Record().list("residuals", {"residual_id": "old", "kind": "limitation"}, {"residual_id": "waived"})
        for status in ("open", "acknowledged", "addressed", "waived"):
            record.residual("unverified", id=status, status=status)
        record.add("ResidualResolution", residual_id=record.residual("unverified"), status="addressed")
        assert [gap["id"] for gap in shop.overview(record, file=False)["gaps"]] == ["old", "open"]

    def test_a_gap_names_its_symbols_and_does_not_block(self, shop):
        record = declared()
        record.residual("assumption", record.result())
        record.residual("limitation", target={"target_type": "symbol", "target_id": "refund"})
        report = shop.gate(record)
        assert [gap["symbols"] for gap in report["gaps"]] == [["refund"], ["refund"]]
        assert (report["evidence"]["by_symbol"]["refund"]["gaps"], report["verdict"]["state"]) == (2, "pass")

    def test_only_the_latest_result_is_reported_as_out_of_date(self, shop):
        record = Record().declare().model(checksum="new")
        record.result(reference_checksum="old")
        record.result(reference_checksum="new")
        assert shop.overview(record)["gaps"] == []


class TestPolicyGate:
    @pytest.mark.parametrize(
        ("status", "severity", "rule", "gate"),
        [
            ("passed", "error", "pass", "pass"),
            ("failed", "error", "blocked", "blocked"),
            ("failed", None, "blocked", "blocked"),
            ("failed", "fatal", "blocked", "blocked"),
            ("failed", "warning", "warning", "pass"),
            ("failed", "info", "warning", "pass"),
            ("not_applicable", "error", "unchecked", "pass"),
        ],
    )
    def test_rules(self, shop, status, severity, rule, gate):
        record = Record().list("policies", {"policy_id": "p", "name": "Named", "severity": severity})
        record.list("policy_evaluations", *({"policy_id": name, "status": status} for name in ("p", "Named")))
        found = shop.overview(record, file=False)
        assert [one["state"] for one in found["gate"]["rules"]] == [rule, rule]
        assert (found["gate"]["state"], found["summary"]["gate"]) == (gate, "pass")

    @pytest.mark.parametrize("severities", [("error", "warning"), ("warning", "error")])
    def test_of_two_severities_for_one_policy_the_stricter_holds(self, shop, severities):
        record = Record().list("policies", *({"policy_id": "p", "severity": one} for one in severities))
        record.list("policy_evaluations", {"policy_id": "p", "status": "failed"})
        assert shop.overview(record, file=False)["gate"]["blocked_by"] == ["p"]

    def test_a_failed_rule_blocks_the_command_though_every_requirement_is_met(self, shop):
        record = declared().list("policy_evaluations", {"policy_id": "p", "status": "failed"})
        record.result()
        report = shop.gate(record)
        assert (report["summary"]["gate"], report["verdict"]["exit_status"]) == ("pass", 1)


class TestNext:
    def test_kinds_in_order(self, shop):
        record = declared().item(required=False).item().item(status="blocked")
        record.residual("unverified", suggested_check="Fuzz it")
        record.residual("unverified", suggested_check="Prove it", severity="critical")
        record.residual("unverified")
        record.residual("assumption", suggested_check="A standing assumption needs no step")
        record.mark(record.result())
        steps = shop.overview(record)["next"]
        assert [step["kind"] for step in steps] == ["fix", "meet", "refresh", "gap", "gap", "optional"]
        assert [step["suggested"] for step in steps[3:5]] == ["Prove it", "Fuzz it"]
        assert [steps[2][key] for key in ("requirement", "goal", "item")] == [
            "refunds",
            "binding:refunds",
            "binding:refunds:refund",
        ]

    def test_without_the_requirements_file_a_step_still_names_pytest(self, recorded):
        recorded.edit(*UNCAPPED).record()
        (step,) = recorded.ponens("trace", "overview", "--json").json()["next"]
        assert step["suggested"].endswith("pytest --ponens-trace=trace.json --ponens-refresh")

    @pytest.mark.parametrize(("strength", "oracle"), [("proof", "crosshair"), ("attested", "attestor")])
    def test_a_strength_that_is_not_for_tests_names_its_oracle(self, shop, strength, oracle):
        (step,) = shop.require(conformance={"strength": strength}).overview(declared())["next"]
        assert step["suggested"].startswith(f"ponens verify --requirement refunds --oracle {oracle}")

    def test_a_failure_is_checked_again_under_its_own_label(self, shop):
        record = declared()
        record.result("failed", label="arm64")
        assert "--label=arm64" in shop.overview(record)["next"][0]["suggested"]

    def test_names_in_a_command_stay_single_words(self, shop):
        name, oracle = "a b; {id} $(x)", "o'clock"
        record = Record().declare(name)
        record.result("failed", by=oracle, reference_artifact_id=f"ref:req:{name}")
        (step,) = shop.require(REFUNDS | {"id": name}).overview(record)["next"]
        words = shlex.split(step["suggested"].partition("run: ")[2])
        assert words == ["ponens", "verify", "--requirement", name, "--oracle", oracle]


class TestEvidence:
    def test_each_symbol_counts_once_by_its_best_result(self, shop):
        record = Record()
        record.result(symbol="a")
        record.proof(symbol="a")
        record.result("failed", "b")
        record.mark(record.result(symbol="c", strength="static_analysis"))
        record.result(symbol="d", strength="sat")
        record.add("UserApproval", disposition="approved", target_symbol="e", evidence_strength="attested")
        record.add("TestResult", status="passed", parents=[record.add("GeneratedTests", target_symbol="f")])
        record.add("CommandResult", status="passed", fingerprint={"subject_ref": "not a symbol"})
        counts = shop.overview(record, file=False)["evidence"]
        assert list(counts.pop("by_symbol")) == list("abcdef")
        assert counts == dict.fromkeys(counts, 1)

    def test_a_result_that_derives_from_two_symbols_is_about_neither(self, shop):
        record = Record()
        record.add("TestResult", status="passed", parents=[record.add("IMLModel", target_symbol=s) for s in "ab"])
        assert shop.overview(record, file=False)["evidence"]["by_symbol"] == {}

    def test_a_proof_stays_the_best_when_a_later_goal_is_undecided(self, shop):
        record = Record()
        proof = record.proof()
        record.proof("unknown", description="terminates")
        assert shop.overview(record, file=False)["evidence"]["by_symbol"]["refund"]["artifact_id"] == proof

    @pytest.mark.parametrize("status", ["failed", "partial"])
    def test_a_pass_that_was_withdrawn_is_not_the_best(self, shop, status):
        record = Record()
        record.result()
        record.result(status)
        assert shop.overview(record, file=False)["evidence"]["by_symbol"]["refund"]["status"] == status


def test_the_record(shop):
    record = Record(title="Refunds", outcome={"type": "ProcessAborted"})
    record.step()
    record.result()
    assert shop.overview(record)["record"] == {
        "title": "Refunds",
        "trace_id": "trace-test",
        "artifacts": 1,
        "actions": 2,
        "outcome": "ProcessAborted",
    }


def test_an_empty_record_reads_as_a_pass_but_does_not_open_the_gate(shop):
    assert shop.overview(Record(), file=False)["summary"]["gate"] == "pass"
    (shop.project.root / "bindings.yaml").unlink()
    assert shop.gate(Record())["verdict"]["exit_status"] == 1
