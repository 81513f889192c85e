"""The oracles that run a command of the user's: the tester, the analyzer and the judge."""

import os
import select
import sys

import pytest

from ponens.oracles import JudgeOracle
from ponens.sdk import Session
from support.oracles import exits, last_payload, python, standing, verify

TESTER = "subprocess-tester"


@pytest.mark.parametrize(
    ("oracle", "target", "status", "strength"),
    [
        (TESTER, exits(0), "passed", "tests"),
        (TESTER, exits(5), "failed", "tests"),
        (TESTER, exits(77, skip_status=77), "skipped", None),
        (TESTER, {"command": ["./absent"]}, "error", None),
        (TESTER, exits(0, cwd="absent"), "error", None),
        ("analyzer", exits(0), "passed", "static_analysis"),
        ("analyzer", exits(1), "failed", "static_analysis"),
        ("analyzer", exits(2), "error", None),
        ("analyzer", exits(2, failing_statuses=[2, 4]), "failed", "static_analysis"),
        ("analyzer", {"command": "./absent"}, "error", None),
        ("analyzer", {"command": [sys.executable, "-S", "-m", "absent"]}, "error", None),
    ],
)
def test_the_exit_status_is_the_verdict(project, oracle, target, status, strength):
    done = verify(project, oracle, target)
    payload = last_payload(project)
    assert (payload["status"], payload.get("evidence_strength")) == (status, strength)
    assert done.status == (status != "passed")


def test_there_is_no_shell(project):
    assert verify(project, TESTER, {"command": "echo $(touch made) `touch made`"}).status == 0
    assert not (project.root / "made").exists()
    done = verify(project, TESTER, {"command": "true && false"})
    assert done.status == 2 and "without a shell" in done.err


def test_a_time_out_kills_the_children_too(project):
    os.mkfifo(project.root / "alive")
    reader = os.open(project.root / "alive", os.O_RDONLY | os.O_NONBLOCK)
    done = verify(project, TESTER, {"command": ["sh", "-c", "(echo up; sleep 60) > alive & wait"], "timeout": 1})
    assert done.status == 1 and "stopped after 1 s" in done.out
    assert os.read(reader, 9) == b"up\n"
    # The pipe ends only when the last process that holds it is gone.
    assert select.select([reader], [], [], 20)[0] and os.read(reader, 9) == b""
    os.close(reader)


def test_output_is_capped_redacted_and_made_plain(project):
    code = (
        "import os, sys; sys.stdout.buffer.write(b'noise\\n' * 2_000_000 + b'\\xff\\x1b[2J\\n');"
        "sys.exit('bad key ' + os.environ['SHOP_TOKEN'])"
    )
    target = {"command": [*python(code), "s3cr3t-value"]}
    done = verify(project, TESTER, target, env={"SHOP_TOKEN": "s3cr3t-value"})
    assert last_payload(project)["counterexample"].endswith("bad key [redacted]")
    assert "s3cr3t" not in project.read("trace.json") + done.text and "\x1b" not in done.text
    assert len(project.read("trace.json")) < 3000


def test_a_real_linter(shop):
    pytest.importorskip("ruff")
    target = {"command": [sys.executable, "-m", "ruff", "check", "--no-cache", "--output-format=concise", "shop"]}
    shop.write({"ruff.toml": 'lint.select = ["F"]\n'}).edit("shop/pay.py", "from shop", "import os  # noqa\nfrom shop")
    assert verify(shop, "analyzer", target, requirement="cap").status == 0
    assert shop.requirement("cap")["evidence"]["grade"] == "checked"

    shop.append("ruff.toml", "line-length = 99")
    assert shop.requirement("cap")["reason"] == "ruff.toml changed"
    verify(shop, "analyzer", target, requirement="cap")
    shop.edit("shop/pay.py", "  # noqa", "")
    assert standing(shop, "cap") == ("out_of_date", "out_of_date")

    verify(shop, "analyzer", target, requirement="cap")
    assert shop.requirement("cap")["reason"].startswith("shop/pay.py:1:8: F401")


@pytest.mark.parametrize(
    ("code", "state"),
    [
        ("""print('{"verdict": "pass", "evidence_strength": "proof"}')""", "met"),
        ("""print('{"verdict": false, "rationale": "too terse"}')""", "failed"),
        ("""print('{"verdict": "probably"}')""", "open"),
        ("""print('{"verdict": "pass"}'); raise SystemExit(1)""", "open"),
        ("print('Looks good to me!')", "open"),
        ("", "open"),
    ],
)
def test_a_judge_command(shop, code, state):
    verify(shop, "judge", {"command": python(code)}, requirement="cap")
    found = shop.requirement("cap")
    assert (found["state"], found["evidence"]["grade"]) == (state, "unranked" if state == "open" else "attested")


def test_a_judge_command_is_told_the_requirement(shop):
    code = (
        "import json, sys; asked = json.load(sys.stdin);"
        "print(json.dumps({'verdict': 'fail', 'rationale': asked['claim'] + ' ' + asked['context']['files'][0]}))"
    )
    verify(shop, "judge", {"command": python(code)}, requirement="cap")
    assert shop.requirement("cap")["reason"] == "A refund never exceeds the charge. shop/pay.py"


@pytest.mark.parametrize(
    ("judge", "status"),
    [
        (lambda target: target["claim"] == "kind", "passed"),
        (lambda target: {"verdict": "rejected", "rationale": "curt"}, "failed"),
        (lambda target: "not at all", "unknown"),
        (lambda target: 1 / 0, "unknown"),
    ],
)
def test_a_judge_function(judge, status):
    session = Session()
    session.judge({"claim": "kind"}, JudgeOracle(judge, id="reviewer"))
    payload = session.trace["artifacts"][0]["payload"]
    assert (payload["status"], payload["oracle"]["id"]) == (status, "reviewer")
    assert payload.get("evidence_strength") == (None if status == "unknown" else "attested")
