import itertools

import pytest

from ponens import PonensError
from ponens.oracles import ORACLE_TYPES, STRENGTHS, strength_rank
from ponens.sdk import Session
from support.oracles import Says


def recorded(oracle):
    session = Session()
    session.verify({}, oracle)
    return session.trace["artifacts"][-1]


def strength(oracle):
    payload = recorded(oracle)["payload"]
    assert payload.get("evidence_strength") == payload["oracle"].get("evidence_strength")
    return payload.get("evidence_strength")


@pytest.mark.parametrize(
    "payload",
    [
        *({"status": status} for status in ("unknown", "error", "partial", "pending", "skipped", "splendid", None)),
        {"status": "passed", "failed": 2},
        {"status": "proved", "confirmed": False},
    ],
)
def test_a_result_without_a_verdict_has_no_strength(payload):
    claims = {"evidence_strength": "proof", "oracle": {"id": "says", "evidence_strength": "proof"}}
    assert strength(Says(payload | claims)) is None


def test_no_result_outranks_its_claim_its_oracle_or_its_type():
    for capable, claimed, kind in itertools.product(STRENGTHS, STRENGTHS, ORACLE_TYPES):
        oracle = Says({"status": "proved", "evidence_strength": claimed}, evidence_strength=capable, oracle_type=kind)
        weakest = max(capable, claimed, key=strength_rank)
        assert strength(oracle) == ("attested" if kind in ("monitor", "judge", "attestor") else weakest)


@pytest.mark.parametrize(
    ("status", "expected"), [("proved", "proof"), ("refuted", "proof"), ("sat", "sat"), ("bounded", "sat")]
)
def test_strength_follows_the_verdict(status, expected):
    assert strength(Says({"status": status})) == expected


def test_a_judge_by_another_name_is_still_a_judge():
    assert strength(Says({"status": "proved"}, oracle_type="panel", specializes="judge")) == "attested"


def test_an_approval_is_attested_whoever_produces_it():
    assert strength(Says({"disposition": "approved"}, artifact_type="UserApproval")) == "attested"


def test_a_strength_that_does_not_exist_is_none():
    assert strength(Says({"status": "proved", "evidence_strength": "certain"})) is None


def test_an_oracle_chooses_neither_its_attribution_nor_its_ids():
    oracle = Says({"status": "proved", "oracle": {"id": "pytest"}, "x_pytest_ponens": {"version": 1}})
    oracle.artifacts[0] |= {"artifact_id": "mine", "producer_action_id": 99, "derived_from": ["nothing"]}
    artifact = recorded(oracle)
    assert (artifact["artifact_id"], artifact["producer_action_id"]) == ("a1", 1)
    assert artifact["payload"]["oracle"]["id"] == "says"
    assert "x_pytest_ponens" not in artifact["payload"] and "derived_from" not in artifact


def test_messages_are_capped_and_redacted(monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "s3cr3t-value")
    text = "s3cr3t-value " + "x" * 5000
    said = {"status": "refuted", "counterexample": text, "result": {"refuted": {"counterexample": text}}}
    payload = recorded(Says(said))["payload"]
    assert payload["counterexample"].startswith("[redacted] x") and len(payload["counterexample"]) == 300
    assert payload["result"]["refuted"]["counterexample"] == payload["counterexample"]


def test_an_observed_value_is_stored_as_it_is():
    value = {"note": "two\nlines", "rate": None}
    said = {"status": "observed", "statement": "rates", "source": "feed", "value": value}
    assert recorded(Says(said, artifact_type="Observation"))["payload"]["value"] == value


@pytest.mark.parametrize(
    "returned",
    [
        None,
        {"artifact_type": "TestResult"},
        [{"payload": {}}],
        [{"artifact_type": "TestResult", "payload": "passed"}],
        [{"artifact_type": "TestResult", "payload": {"value": float("nan")}}],
        [{"artifact_type": "TestResult", "payload": {"value": object()}}],
        [{"artifact_type": "TestResult", "payload": {"target_symbol": 3}}],
        [{"artifact_type": "Observation", "payload": {"status": "observed"}}],
    ],
)
def test_garbled_artifacts_are_refused_and_nothing_is_recorded(returned):
    session = Session()
    with pytest.raises(PonensError, match="oracle says returned something that cannot be recorded"):
        session.verify({}, Says(artifacts=returned))
    assert session.trace["artifacts"] == session.trace["actions"] == []
