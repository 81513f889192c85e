import pytest

from support.records import Record, declared, refusal


def validate(shop, record, *options):
    done = shop.project.ponens("trace", "validate", shop.save(record), *options, "--json")
    found = done.json()
    assert (done.status, found["ok"]) == ((2, False) if found["errors"] else (0, True))
    return found


def complete():
    record = declared()
    record.document |= {"trigger": {"type": "TaskReceived"}, "outcome": {"type": "ProcessCompleted"}}
    record.result()
    return record


def test_a_complete_trace_has_no_faults(shop):
    assert validate(shop, complete(), "--strict") == {"ok": True, "errors": [], "warnings": []}


def test_what_pytest_records_has_no_faults(recorded):
    done = recorded.ponens("trace", "validate", "--strict")
    assert (done.status, done.out) == (0, "The record is valid: 0 errors, 0 warnings.\n")


@pytest.mark.parametrize(
    ("change", "error"),
    [
        (lambda r: r.document.pop("trace_id"), "trace_id is missing"),
        (lambda r: r.document.update(actions={}), "actions must be a list of objects"),
        (lambda r: r.list("actions", {"id": "2", "type": "Test"}), "actions[1]: id must be an integer"),
        (lambda r: r.list("actions", {"id": 2}), "actions[1]: type is missing"),
        (lambda r: r.list("actions", {"id": 1, "type": "Test"}), "action id 1 is used twice"),
        (lambda r: r.result(id="a1"), "artifact id 'a1' is used twice"),
        (lambda r: r.list("artifacts", {"artifact_id": "x"}), "artifacts[1]: artifact_type is missing"),
        (lambda r: r.residual("stale_evidence"), "kind is 'stale_evidence'"),
        (lambda r: r.list("residuals", {"severity": "dire"}), "residuals[0]: severity is 'dire'"),
        (lambda r: r.list("policies", {}), "needs a name or a policy_id"),
        (lambda r: r.result(by=None), "payload.oracle needs an id"),
        (lambda r: r.result(strength="prof"), "evidence_strength is 'prof'"),
        (lambda r: r.add("Observation", statement="up"), "an Observation needs a source"),
        (
            lambda r: r.add("Observation", statement="s", source="s", oracle={"id": "o", "evidence_strength": "tests"}),
            "cannot be graded above attested",
        ),
        (lambda r: r.add("Diff", id="x", parents=["x"]), "forms a cycle: x -> x"),
    ],
)
def test_errors(shop, change, error):
    record = complete()
    change(record)
    (found,) = validate(shop, record)["errors"]
    assert error in found


@pytest.mark.parametrize(
    ("change", "error"),
    [
        (lambda r: r.result("skipped"), "artifacts[1].payload.status"),
        (lambda r: r.result(target_artifact_id=None), "target_artifact_id"),
        (lambda r: r.result(parents=["gone"]), "derived_from names 'gone'"),
        (lambda r: r.result(step=9), "producer_action_id names 9"),
        (lambda r: r.result(reference_artifact_id="ref:gone"), "reference_artifact_id names 'ref:gone'"),
        (lambda r: r.residual("defeater", "gone"), "related_artifact_ids names 'gone'"),
        (lambda r: r.document["actions"][0].update(inputs=["gone"]), "inputs names 'gone'"),
    ],
)
def test_errors_only_when_strict(shop, change, error):
    record = complete()
    change(record)
    assert validate(shop, record)["ok"]
    (found,) = validate(shop, record, "--strict")["errors"]
    assert error in found


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        (lambda r: r.document.pop("outcome"), "outcome.type is missing"),
        (lambda r: r.document["actions"][0].pop("rationale"), "has no rationale"),
        (lambda r: r.list("policies", {"name": "p"}), "has no formula"),
        (lambda r: r["a1"].update(supersedes="gone"), "supersedes 'gone'"),
        (lambda r: r.add("Observation", statement="s", source="s"), "has no observed_at"),
        (lambda r: r.result(oracle={"id": "o", "oracle_type": "seer"}), "oracle_type is not one of"),
        (lambda r: r.result("unknown"), "is graded although its status is unknown"),
    ],
)
def test_warnings(shop, change, warning):
    record = complete()
    change(record)
    found = validate(shop, record, "--strict")
    assert found["ok"] and len(found["warnings"]) == 1 and warning in found["warnings"][0]


def test_every_fault_is_listed_and_not_only_the_first(shop):
    record = Record()
    record.result(strength="prof")
    record.residual("worry")
    record.result(parents=["gone"])
    errors = "\n".join(validate(shop, record, "--strict")["errors"])
    assert all(word in errors for word in ("prof", "worry", "gone"))


def test_a_file_that_is_not_json_is_refused(project):
    assert "trace.json:1:2" in refusal(project.write({"trace.json": "{]"}).ponens("trace", "validate"))
