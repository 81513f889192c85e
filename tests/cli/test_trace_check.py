import json
import re
from pathlib import Path

import pytest

from ponens.sdk import Session
from support.library import UNCAPPED
from support.oracles import exits, verify
from support.policies import document, policy
from support.schemas import check

HOLDS, FAILS = "F(EditFile)", "G(GitCommit -> P RunTests)"


def agent_trace(project, *policies, **more):
    trace = document("EditFile", "GitCommit", policies=list(policies), **more)
    return project.write({"trace.json": json.dumps(trace)})


def attach(project, *policies, **more):
    return project.write({"trace.json": json.dumps(project.trace() | {"policies": list(policies), **more})})


@pytest.mark.parametrize(
    ("given", "status", "plain", "strict"),
    [
        (policy(HOLDS), "passed", 0, 0),
        (policy(FAILS), "failed", 1, 1),
        (policy(FAILS, severity="warning"), "failed", 0, 1),
        (policy(FAILS, severity="info"), "failed", 0, 1),
        (policy(FAILS, disabled=True), "disabled", 0, 0),
        (policy(FAILS, disabled="false"), "failed", 1, 1),
        (policy("G(", severity="info"), "unknown", 1, 1),
        (policy(HOLDS, severity="fatal"), "unknown", 1, 1),
        (policy(HOLDS, scope="all"), "unknown", 1, 1),
        (policy(HOLDS, oracle="crosshair"), "unknown", 1, 1),
        (policy(None), "unknown", 1, 1),
        (policy(["F(action)"]), "unknown", 1, 1),
        ({"name": "data_flow_integrity"}, "unknown", 1, 1),
    ],
)
def test_the_exit_status_is_the_same_with_json(project, given, status, plain, strict):
    agent_trace(project, given)
    assert [one["status"] for one in project.ponens("trace", "check", "--json").json()] == [status]
    for form in ([], ["--json"]):
        assert project.ponens("trace", "check", *form).status == plain
        assert project.ponens("trace", "check", "--strict", *form).status == strict


def test_problems_come_first(project):
    agent_trace(project, policy("G(DeleteFile -> P AskUser)", "asks"), policy("G(", "typo"), policy(FAILS, "tested"))
    assert project.ponens("trace", "check").out.splitlines() == [
        "failed       tested",
        "             violated at action 2 (GitCommit)",
        "unknown      typo",
        "             the formula ends where a name or `(` should follow",
        "passed       asks: its premise never held",
        "",
        "Policies: 1 failed, 1 unknown, 1 passed",
    ]


def test_no_policies_is_said(project):
    done = agent_trace(project).ponens("trace", "check")
    assert (done.status, "has no policies" in done.out) == (0, True)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("content", [[policy(FAILS, "mine")], {"policies": [policy(FAILS, "mine")]}])
def test_a_policy_file_takes_the_place_of_attached_policies(project, content, encoding):
    agent_trace(project, policy(HOLDS)).write({"p.json": json.dumps(content).encode(encoding)})
    done = project.ponens("trace", "check", "--policy-file", "p.json", "--json")
    assert (done.status, [one["policy_id"] for one in done.json()]) == (1, ["mine"])


@pytest.mark.parametrize("content", ["", "{", "[]", "{}", '{"policy": []}', '["G(action)"]', None])
def test_a_bad_policy_file_is_refused(project, content):
    before = agent_trace(project).write({} if content is None else {"p.json": content}).read("trace.json")
    done = project.ponens("trace", "check", "--policy-file", "p.json", "--write")
    assert (done.status, done.err.startswith("error: p.json"), project.read("trace.json")) == (2, True, before)


def test_an_invalid_trace_is_refused(project):
    project.write({"trace.json": json.dumps(document("A", {"type": "B", "id": 1}, policies=[policy(HOLDS)]))})
    done = project.ponens("trace", "check", "--json")
    assert (done.status, done.out, "action id 1 is used twice" in done.err) == (2, "", True)


def test_an_action_that_cannot_be_read_passes_nothing(project):
    project.write({"trace.json": json.dumps(document({"type": "A", "inputs": "a"}, policies=[policy("G(action)")]))})
    done = project.ponens("trace", "check")
    assert (done.status, "$.actions[0].inputs" in done.out) == (1, True)


def test_only_write_changes_the_trace_and_the_overview_reads_it(project):
    before = agent_trace(project, policy(FAILS), policy("G(", "typo"), x_theirs=[1]).trace()
    project.ponens("trace", "check")
    assert project.trace() == before
    assert project.ponens("trace", "check", "--write").status == 1
    assert before.items() <= check("trace", project.trace()).items()
    rules = project.ponens("trace", "overview", "--json").json()["gate"]["rules"]
    assert [rule["state"] for rule in rules] == ["blocked", "unchecked"]


@pytest.mark.parametrize(
    ("given", "stored", "causes"),
    [
        (policy("F(Deploy)"), "passed", ["policy_failed"]),
        (policy("F(Test)"), "failed", []),
        (policy("F(Deploy)", severity="warning"), "passed", []),
        (policy("F(Deploy)", disabled=True), "failed", []),
        (policy("X Test"), "passed", ["policy_unchecked"]),
        ({"policy_id": "rule"}, "passed", ["policy_unchecked"]),
    ],
)
def test_the_gate_evaluates_attached_policies_afresh(recorded, given, stored, causes):
    attach(recorded, given, policy_evaluations=[{"policy_id": "rule", "status": stored}])
    verdict = recorded.gate()["verdict"]
    assert ([cause["code"] for cause in verdict["causes"]], verdict["exit_status"]) == (causes, len(causes))


def test_the_gate_keeps_what_a_policy_file_found(recorded):
    def causes(*policies):
        if policies:
            recorded.write({"p.json": json.dumps(policies)}).ponens("trace", "check", "--policy-file=p.json", "--write")
        return [cause["code"] for cause in recorded.gate()["verdict"]["causes"]]

    assert causes(policy("F(Deploy)")) == ["policy_failed"]
    assert causes(policy("G(!Deploy)"), policy("F(Deploy)", "advice", "warning")) == []
    trace = recorded.trace()
    recorded.write({"trace.json": json.dumps(trace | {"actions": [*trace["actions"], {"id": 99, "type": "Deploy"}]})})
    assert causes() == ["policy_unchecked"]


def test_policies_see_the_failures_that_we_record(library):
    library.edit(*UNCAPPED).record()
    verify(library, "subprocess-tester", exits(1))
    verify(library, "subprocess-tester", exits(0), requirement="late-fee")
    with Session(path=library.root / "trace.json") as session:
        session.test(exits(1), "subprocess-tester")
        session.action("RunTests", result_summary="3 passed")
    library.write({"policies.json": json.dumps([policy("G(completed && !failed)")])})
    [found] = library.ponens("trace", "check", "--policy-file", "policies.json", "--json").json()
    assert (found["violating_action_ids"], found["evidence_action_ids"]) == ([1, 2, 4], [3, 5])
    assert library.ponens("trace", "validate", "--strict").status == 0


def test_the_example_in_the_docs(project):
    page = (Path(__file__).parents[2] / "docs/policies.md").read_text(encoding="utf-8")
    policies, session = re.findall(r"(?s)```(?:json|console)\n(.*?)```", page)[:2]
    command, _, printed = session.removeprefix("$ ponens ").partition("\n")
    assert agent_trace(project).write({"policies.json": policies}).ponens(*command.split()).out == printed
