import json
import subprocess
import sys

import pytest

from support.library import ALL_MET
from support.oracles import Says, exits, last_payload, python, standing, verify

TESTER = "subprocess-tester"
SIGNED = {"signer": "release manager"}
PAY = "shop/pay.py"


@pytest.mark.parametrize(
    ("edit", "signed", "tested"),
    [
        ((PAY, "clamp(asked, charged)", "asked"), "out_of_date", "out_of_date"),
        (("shop/limits.py", "FLOOR = 0", "FLOOR = 1"), "out_of_date", "out_of_date"),
        (("bindings.yaml", "never", "seldom"), "out_of_date", "out_of_date"),
        ((PAY, "thanks", "thank you"), "met", "out_of_date"),
        (("check.sh", "true", "true; true"), "met", "out_of_date"),
        (("uv.lock", "1", "2"), "met", "out_of_date"),
        (("data/a.txt", "a", "b"), "met", "out_of_date"),
        ((PAY, "    return clamp", "    # capped\n    return  clamp"), "met", "met"),
        (("README.md", "Shop", "The shop"), "met", "met"),
    ],
)
def test_what_puts_evidence_out_of_date(shop, edit, signed, tested):
    shop.write({"check.sh": "true\n", "uv.lock": "1", "README.md": "Shop", "data/a.txt": "a"})
    verify(shop, "attestor", SIGNED, requirement="cap", trace="signed.json")
    verify(shop, TESTER, {"command": "sh check.sh", "files": "data/*"}, requirement="cap")
    shop.edit(*edit)
    assert (shop.states("signed.json")["cap"], shop.states()["cap"]) == (signed, tested)


@pytest.mark.parametrize("code", ["", "code: [{file: shop/pay.py}]"])
def test_a_requirement_without_symbols_still_goes_out_of_date(shop, code):
    shop.edit("bindings.yaml", "code: [{file: shop/pay.py, symbols: [refund]}]", code)
    verify(shop, "attestor", SIGNED, requirement="cap")
    assert shop.states() == {"cap": "met"}
    assert shop.edit("shop/limits.py", "FLOOR = 0", "FLOOR = 1").states() == {"cap": "out_of_date"}


def test_an_edit_during_the_run_is_not_vouched_for(shop):
    target = {"command": python("open('shop/limits.py', 'a').write('FLOOR = 5')")}
    done = verify(shop, TESTER, target, requirement="cap")
    assert done.status == 1 and "out of date already" in done.out
    assert shop.states() == {"cap": "out_of_date"}


def test_a_later_verdict_replaces_a_failure_but_a_time_out_does_not(shop):
    no_verdict = exits(77, skip_status=77)
    for target, state in [(exits(1), "failed"), (no_verdict, "failed"), (exits(0), "met"), (no_verdict, "open")]:
        verify(shop, TESTER, target, requirement="cap")
        assert shop.states() == {"cap": state}


def test_another_oracle_cannot_overrule_a_failure(shop):
    verify(shop, "analyzer", exits(1), requirement="cap")
    verify(shop, TESTER, exits(0), requirement="cap")
    assert shop.states() == {"cap": "failed"}


def test_a_target_symbol_picks_one_row(shop):
    shop.edit("bindings.yaml", "[refund]", "[refund, receipt]")
    done = verify(shop, "attestor", SIGNED | {"target_symbol": "receipt"}, "--json", requirement="cap")
    assert [(one["symbol"], one["status"], one["grade"]) for one in done.json()] == [("receipt", "passed", "attested")]
    assert [row["state"] for row in shop.requirement("cap")["symbols"]] == ["open", "met"]


@pytest.mark.parametrize(
    ("payloads", "state", "grade"),
    [
        ([{"status": "proved"}, {"status": "sat"}], "met", "witnessed"),
        ([{"status": "proved"}, {"status": "unknown"}], "open", "unranked"),
        ([{"status": "unknown"}, {"status": "refuted"}, {"status": "proved"}], "failed", "proved"),
        ([{"status": "proved", "target_symbol": "refund_all"}], "open", "unranked"),
        ([{"status": "proved"}, {"status": "refuted", "target_symbol": "shop.pay:refund"}], "failed", "proved"),
        ([{"status": "proved"}, {"status": "refuted", "target_symbol": "refund_all"}], "met", "proved"),
        ([{"status": "proved", "disposition": "rejected"}], "failed", "proved"),
        ([{"status": "completed"}], "open", "unranked"),
        ([], "open", "unranked"),
    ],
)
def test_the_worst_of_an_oracles_results_decides(shop, register, payloads, state, grade):
    register(Says(*payloads))
    verify(shop, "says", requirement="cap")
    found = shop.requirement("cap")
    assert (found["state"], found["evidence"]["grade"]) == (state, grade)


@pytest.mark.parametrize("until", ["2001-01-01", "soon"])
def test_the_earliest_expiry_holds_wherever_it_is_given(shop, register, until):
    register(Says({"status": "proved", "valid_until": until, "fingerprint": {"valid_until": "2999-01-01"}}))
    verify(shop, "says", requirement="cap")
    assert shop.states() == {"cap": "out_of_date"}


def test_what_an_oracle_prints_stays_out_of_the_json(shop, register):
    oracle = Says({"status": "proved"})
    oracle.invoke = lambda *_: print("thinking") or oracle.artifacts
    register(oracle)
    assert verify(shop, "says", {}, "--json").json()[0]["status"] == "passed"


@pytest.mark.parametrize(("kind", "state"), [("assumption", "met"), ("defeater", "open")])
def test_of_an_oracles_gaps_only_a_defeater_takes_its_pass_away(shop, register, kind, state):
    oracle = Says({"status": "proved"})
    oracle.artifacts += Says(
        {"kind": kind, "statement": "overflow", "status": "open"}, artifact_type="Residual"
    ).artifacts
    register(oracle)
    verify(shop, "says", requirement="cap")
    assert shop.states() == {"cap": state}


def test_without_a_requirement_the_artifacts_are_recorded_and_meet_nothing(shop):
    shop.write({"target.json": json.dumps(SIGNED).encode("utf-16")})
    assert shop.ponens("verify", "--oracle=attestor", "--target=@target.json", "--label=release").status == 0
    trace = shop.trace()
    assert (trace["actions"][0]["type"], trace["artifacts"][0]["artifact_type"]) == ("Attest", "UserApproval")
    assert last_payload(shop)["label"] == "release"
    assert shop.states() == {"cap": "open"}


def test_commands_run_at_the_project_root_wherever_ponens_does(shop):
    target = json.dumps({"command": "test -f shop/pay.py"})
    options = ["--file=../bindings.yaml", "--requirement=cap", f"--oracle={TESTER}", f"--target={target}"]
    assert shop.ponens("verify", "../trace.json", *options, cwd="shop").status == 0
    assert shop.states() == {"cap": "met"}


def test_it_adds_to_a_pytest_trace_and_loses_nothing(recorded):
    done = verify(recorded, TESTER, exits(0), "--requirement=renewals", requirement="late-fee")
    assert done.status == 0 and "2 results" in done.out
    assert recorded.states() == ALL_MET
    assert recorded.gate("--base", "base.json")["verdict"]["state"] == "pass"


def test_a_requirement_that_came_from_a_marker(project):
    project.write({"test_a.py": "import pytest\n\n@pytest.mark.ponens('sums')\ndef test_a():\n    assert 1\n"}).record()
    verify(project, TESTER, exits(1), requirement="sums")
    assert project.states() == {"sums": "failed", "test-suite": "met"}


class Crashes(Says):
    def invoke(self, target, context=None):
        raise KeyError("goal")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--oracle=atestor"], "Did you mean 'attestor'?"),
        (["--oracle=says"], "oracle says crashed: KeyError"),
        (["--oracle=attestor"], "missing required field `signer`"),
        (["--oracle=attestor", '--target={"signer": " "}'], "$.signer"),
        (["--oracle=attestor", '--target={"signer": "me", "dispositon": "rejected"}'], "Did you mean 'disposition'?"),
        (["--oracle=attestor", '--target={"signer": "me", "disposition": "aproved"}'], "$.disposition"),
        (["--oracle=attestor", '--target={"signer": "me", "valid_until": "soon"}'], "is not a date"),
        (["--oracle=attestor", '--target={"signer": "me", "target_symbol": "late"}'], "not among the symbols"),
        (["--oracle=attestor", "--target={signer"], "--target:1:2: is not valid JSON"),
        (["--oracle=attestor", "--target=[]"], "not a JSON object"),
        (["--oracle=attestor", "--target=@absent.json"], "absent.json: cannot be read"),
        (["--oracle=attestor", '--target={"signer": "me"}', "--requirement=renewal"], "Did you mean 'renewals'?"),
        (["--oracle=attestor", '--target={"signer": "me"}', "--label= "], "--label is empty"),
        (["--oracle=attestor", '--target={"signer": "me"}', "--package=../x.whl"], "not inside the project"),
        (["--oracle=attestor", '--target={"signer": "me"}', "--package=*.whl"], "no file matches the package"),
        (["--oracle=monitor", '--target={"path": "a.csv"}'], "give `valid_until`, `max_age` or both"),
        (["--oracle=codelogician"], "give either `iml_code` or `iml_file`"),
        (["--oracle=analyzer", '--target={"command": []}'], "names no program"),
        (["--oracle=analyzer", '--target={"command": "mypy \'a"}'], "No closing quotation"),
        (["--oracle=analyzer", '--target={"command": "true", "timeout": 0}'], "$.timeout"),
    ],
)
def test_bad_input_leaves_the_trace_alone(recorded, register, arguments, message):
    register(Crashes())
    done = recorded.ponens("verify", "--requirement=late-fee", *arguments)
    assert done.status == 2 and message in done.err
    assert recorded.read("trace.json") == recorded.read("base.json")


@pytest.mark.parametrize("requirement", ["cap", None])
def test_a_damaged_trace_is_refused_before_the_oracle_runs(shop, requirement):
    done = verify(shop.write({"trace.json": "{"}), TESTER, {"command": "touch ran"}, requirement=requirement)
    assert done.status == 2 and shop.read("trace.json") == "{"
    assert not (shop.root / "ran").exists()


def test_writers_at_the_same_time_all_land(shop):
    """Each command waits for all the others to start, so none can be holding the lock."""
    labels = ["a", "b", "c"]
    shop.edit("bindings.yaml", "conformance:", "needs: [a, b, c]\n    conformance:")
    wait = "touch started-$0; until [ -e started-a -a -e started-b -a -e started-c ]; do sleep 0.05; done"
    command = [sys.executable, "-m", "ponens", "verify", "--requirement=cap", f"--oracle={TESTER}"]
    targets = {label: json.dumps({"command": ["sh", "-c", wait, label], "timeout": 60}) for label in labels}
    writers = [
        subprocess.Popen([*command, f"--label={label}", f"--target={target}"], cwd=shop.root)
        for label, target in targets.items()
    ]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert standing(shop, "cap") == ("met", None)
