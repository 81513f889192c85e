"""Whatever the two files hold, a command gives a verdict or a clean error. Seeded mutations of valid files."""

import copy
import json
import os
import random

import pytest
import yaml

from support.records import REFERENCE, REFUNDS, declared
from support.schemas import check

VALUES = [
    *(None, True, False, 0, -1, 1.5, 10**30, "", " ", "a1", "refund", "*", "\0", "\ud800", "{x}", "../x", "x" * 300),
    *([], [None], [[]], [{}], ["a1", 1], {}, {"id": {}}, {"": []}, "0001-01-01T00:00:00+23:00"),
]
ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 40))
REQUIREMENTS = {
    "test_paths": ["checks"],
    "requirements": [
        REFUNDS | {"depends_on": ["g2/i"], "unknowns": [{"id": "u", "symbols": ["refund"]}], "needs": ["x"]},
        {"id": "b", "entry": "file:spec.md", "version": "1", "conformance": {"strength": "sat"}, "tests": ["t/*"]},
        {"id": "c", "text": "C", "interpretation": {"chosen": "x"}, "invariants": ["i"], "code": [{"file": "c.py"}]},
    ],
}


def rich():
    record = declared().model("ref:file:spec.md@1", name="Spec", version="1", checksum="c", findings=["f"])
    record.item(evidence={"artifact": "TestResult"}, component={"file": "*.py"}, property="p", min_strength="tests")
    record.item(kind="property", binding={"symbol": "refund", "property": "neg"})
    record.item(kind="obligation", binding={"policy_id": "p"})
    source = record.add("SourceCode", path="payments.py", symbols=["refund"])
    record.result("failed", parents=[source], counterexample="x", label="x", files=["payments.py"], failed=1)
    record.mark(record.result(reference_artifact_id=REFERENCE, reference_checksum="c", valid_until="2001-01-01"))
    record.proof(number=1, result={"refuted": {"counterexample": "x"}})
    record.add("TestResult", status="passed", parents=[source], description="p")
    record.add("Diff", summary="refund")
    defeater = record.residual("defeater", "a2", target={"target_type": "artifact", "target_id": "a2"}, severity="low")
    record.add("ResidualResolution", residual_id=defeater, status="waived")
    record[source]["supersedes"] = "a2"
    record.document["actions"][0] |= {"inputs": [source], "outputs": [source]}
    record.list("residuals", {"residual_id": "r", "kind": "unverified", "suggested_check": "look"})
    record.list("policies", {"policy_id": "p", "severity": "error", "formula": "true"})
    record.list("policy_evaluations", {"policy_id": "p", "status": "passed", "note": "n"})
    return record.document | {"outcome": {"type": "ProcessCompleted"}, "timestamp": "2030-01-01T00:00:00Z"}


def places(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield value, key
        yield from places(item)


def mutated(rng, document):
    document = copy.deepcopy(document)
    for _ in range(rng.randint(1, 2)):
        holder, key = rng.choice(list(places(document)) or [(document, "x")])
        if rng.random() < 0.15 and holder:
            del holder[key]
        else:
            holder[key] = copy.deepcopy(rng.choice(VALUES))
    return document


def answers(project, *command, schema=None):
    """`Project.ponens` lets a traceback through."""
    done = project.ponens(*command)
    assert done.status in (0, 1, 2, 3)
    assert done.out or done.err.startswith("error: ")
    if schema and done.status != 2:
        check(schema, done.json())
    return done.status


def read_in_every_way(project):
    answers(project, "trace", "validate", "--strict")
    if (status := answers(project, "gate", "--base=base.json", "--format=json", schema="gate")) != 2:
        answers(project, "trace", "overview")
        answers(project, "trace", "integrity", "trace.json", "base.json")
        answers(project, "trace", "merge", "trace.json", "base.json")
        answers(project, "trace", "compact")
    return status


@pytest.mark.parametrize("seed", range(2))
def test_another_writers_trace(shop, seed):
    rng, statuses = random.Random(seed), set()
    shop.save(REQUIREMENTS, "bindings.yaml")
    shop.save(rich(), "base.json")
    for _ in range(ROUNDS):
        shop.save(mutated(rng, rich()))
        statuses.add(read_in_every_way(shop.project))
    assert {1, 2} <= statuses


def test_a_trace_of_ours(recorded):
    rng, trace = random.Random(0), recorded.trace()
    for number in range(ROUNDS):
        # Most of the trace is sealed by digests, so half of the rounds leave the stored objects alone.
        ours = {"x_pytest_ponens": trace["x_pytest_ponens"]} if number % 2 else {}
        document = mutated(rng, {key: value for key, value in trace.items() if key not in ours}) | ours
        read_in_every_way(recorded.write({"trace.json": json.dumps(document)}))


@pytest.mark.parametrize("seed", range(2))
def test_the_requirements_file(shop, seed):
    rng, statuses = random.Random(seed), set()
    shop.save(rich())
    for _ in range(2 * ROUNDS):
        text = yaml.safe_dump(mutated(rng, REQUIREMENTS), default_flow_style=rng.choice([None, False])).encode()
        if rng.random() < 0.3:
            at = rng.randrange(len(text))
            text = text[:at] + bytes([rng.choice(b"\t\n\0\xff&*!|>?:-#%[]{}'\"")]) + text[at + rng.randrange(3) :]
        statuses.add(answers(shop.project.write({"bindings.yaml": text}), "gate", "--format=json", schema="gate"))
    assert statuses == {1, 2}
