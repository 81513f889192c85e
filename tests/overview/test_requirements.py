"""From rows to a requirement: the worst row, the model and the reading."""

import pytest

from support.records import FAILED, MET, NO_EVIDENCE, REFERENCE, REFUNDS, Record, declared

THREE = [{"file": "payments.py", "symbols": ["refund", "refund_all", "charge"]}]


@pytest.mark.parametrize(
    ("rows", "state"),
    [
        (("met", "open", "met"), "open"),
        (("open", "out_of_date", "met"), "out_of_date"),
        (("out_of_date", "open", "failed"), "failed"),
    ],
)
def test_the_worst_row_decides_and_each_unmet_row_has_a_step(shop, rows, state):
    record = declared(*THREE[0]["symbols"])
    for symbol, row in zip(THREE[0]["symbols"], rows, strict=True):
        if row != "open":
            name = record.result("failed" if row == "failed" else "passed", symbol)
            record.mark(name, "stale" if row == "out_of_date" else "fresh")
    found = shop.require(code=THREE).overview(record)
    (requirement,) = found["requirements"]
    assert tuple(row["state"] for row in requirement["symbols"]) == rows
    assert (requirement["state"], requirement["evidence"]) == (state, None)
    assert requirement["reason"] == requirement["symbols"][rows.index(state)]["reason"]
    assert len(found["next"]) == 3 - rows.count("met")


def test_its_evidence_is_that_of_its_weakest_row(shop):
    record = declared(*THREE[0]["symbols"])
    for symbol, strength in zip(THREE[0]["symbols"], ("proof", "tests", "sat"), strict=True):
        record.result(symbol=symbol, strength=strength)
    assert shop.require(code=THREE).requirement(record)["evidence"]["grade"] == "tested"


def test_the_summary_and_both_readings_agree(shop):
    record = declared().declare("other")
    record.result()
    record.result("failed", reference_artifact_id="ref:req:other")
    found = shop.require(REFUNDS, REFUNDS | {"id": "other"}, REFUNDS | {"id": "new"}).overview(record)
    assert found["summary"] == {
        "requirements": 3,
        "met": 1,
        "open": 1,
        "failed": 1,
        "out_of_date": 0,
        "gate": "blocked",
        "blocked_by": ["other", "new"],
    }
    done = shop.project.ponens("trace", "requirements", "--json")
    assert (done.status, done.json()) == (0, {key: found[key] for key in ("requirements", "summary")})
    assert shop.project.ponens("gate").status == 1


@pytest.mark.parametrize(
    ("pinned", "current", "status", "verdict"),
    [
        ("1", "1", "current", FAILED),
        ("1", None, "unknown", FAILED),
        (None, "2", "unknown", FAILED),
        ("1", "2", "revised", ("out_of_date", "model_revised")),
    ],
)
def test_model_status(shop, pinned, current, status, verdict):
    reference = "ref:gallery:pay/refunds" + (f"@{pinned}" if pinned else "")
    record = Record().declare().model(reference, name="Refund rules", version=current)
    record.result("failed", reference_artifact_id=reference)
    found = shop.require(text=None, entry="gallery:pay/refunds", version=pinned).requirement(record)
    assert (found["model"]["status"], found["model"]["reference"], found["label"]) == (
        status,
        reference,
        "Refund rules",
    )
    assert (found["state"], found["reason_code"]) == verdict
    assert status != "revised" or found["reason"] == "the model was revised: 1 → 2"


def test_evidence_must_cite_the_pinned_version(shop):
    record = declared()
    record.result()
    assert shop.require(version="1").verdict(record) == NO_EVIDENCE


@pytest.mark.parametrize(
    ("findings", "chosen", "residual", "reading", "verdict"),
    [
        ([], None, None, "not_needed", MET),
        (["Rounding?"], None, None, "missing", ("open", "reading_not_chosen")),
        (["Rounding?"], None, "binding:refunds:interpretation", "missing", ("open", "reading_not_chosen")),
        (["Rounding?"], "Half up", None, "chosen", MET),
        (["Rounding?"], "Half up", "binding:refunds:interpretation", "recorded", MET),
        ([], "Half up", "interpretation:refunds", "recorded", MET),
    ],
)
def test_readings(shop, findings, chosen, residual, reading, verdict):
    record = Record().declare().model(REFERENCE, findings=findings)
    record.result()
    if residual:
        record.residual("assumption", id=residual)
    found = shop.require(interpretation={"finding": "Rounding?", "chosen": chosen}).requirement(record)
    assert (found["reading"]["state"], found["reading"]["chosen"], found["open_findings"]) == (
        reading,
        chosen,
        findings,
    )
    assert (found["state"], found["reason_code"]) == verdict


def test_a_missing_reading_does_not_hide_a_failure(shop):
    record = Record().declare().model(REFERENCE, findings=["Rounding?"])
    record.result("failed")
    assert shop.verdict(record) == FAILED
