"""`needs`, packages and `authority: observed`, through the command line."""

import itertools
import json

import pytest

from support.oracles import Says, exits, python, standing, verify

TESTER = "subprocess-tester"
SIGNED = {"signer": "release manager"}
SKIPS = exits(77, skip_status=77)
WHEEL = "dist/shop-1.whl"
MET = ("met", None)


def needs(project, labels):
    return project.edit("bindings.yaml", "conformance:", f"needs: [{labels}]\n    conformance:")


def install(project, target):
    return verify(project, TESTER, target, "--label=install", "--package=dist/*.whl", requirement="cap")


@pytest.fixture
def observed(shop):
    return shop.edit("bindings.yaml", "attested", "attested, authority: observed")


def test_each_label_needs_a_fresh_pass(shop):
    needs(shop, "linux, install")
    verify(shop, TESTER, exits(0), requirement="cap")
    verify(shop, TESTER, exits(0), "--label=linux", requirement="cap")
    assert "not among the labels" in verify(shop, TESTER, exits(0), "--label=instal", requirement="cap").out
    assert shop.requirement("cap")["reason"] == "no evidence under the label install"
    verify(shop, TESTER, exits(0), "--label=install", requirement="cap")
    assert standing(shop, "cap") == MET

    shop.edit("shop/limits.py", "FLOOR = 0", "FLOOR = 1")
    verify(shop, TESTER, exits(0), "--label=linux", requirement="cap")
    found = shop.requirement("cap")
    assert found["state"] == "out_of_date" and "under the label install" in found["reason"]


def test_labels_come_from_pytest_and_from_verify(library):
    library.edit("bindings.yaml", "[late_fee]}]", "[late_fee]}]\n    needs: [unit, types]").record(
        "--ponens-label=unit"
    )
    assert standing(library, "late-fee") == ("open", "label_missing")
    verify(library, "analyzer", exits(0), "--label=types", requirement="late-fee")
    assert standing(library, "late-fee") == MET


@pytest.mark.parametrize(("other", "state"), [(exits(1), "failed"), (SKIPS, "open"), (exits(0), "met")])
def test_every_outcome_under_a_label_takes_part_in_any_order(shop, other, state):
    needs(shop, "install")
    for number, checks in enumerate(itertools.permutations([(TESTER, other), ("analyzer", exits(0))])):
        for oracle, target in checks:
            verify(shop, oracle, target, "--label=install", requirement="cap", trace=f"{number}.json")
        assert shop.states(f"{number}.json") == {"cap": state}


@pytest.mark.parametrize(("other", "state"), [(exits(1), "failed"), (SKIPS, "open")])
def test_a_pass_in_one_trace_does_not_answer_another_trace(shop, other, state):
    needs(shop, "install")
    verify(shop, TESTER, other, "--label=install", requirement="cap", trace="a.json")
    verify(shop, TESTER, exits(0), "--label=install", requirement="cap", trace="b.json")
    assert shop.states("a.json", "b.json") == shop.states("b.json", "a.json") == {"cap": state}


def test_a_proof_for_another_package_neither_helps_nor_hurts(shop):
    needs(shop, "install")
    install(shop.write({WHEEL: "broken"}), exits(1))
    assert shop.states() == {"cap": "failed"}

    assert shop.write({WHEEL: "mended"}).states() == {"cap": "open"}
    install(shop, {"command": ["test", "-f", WHEEL]})
    assert shop.states() == {"cap": "met"}

    assert shop.write({WHEEL: "untried"}).states() == {"cap": "open"}
    assert shop.write({WHEEL: "broken"}).states() == {"cap": "failed"}
    assert shop.write({WHEEL: "mended"}).states() == {"cap": "met"}
    (shop.root / WHEEL).unlink()
    assert shop.states() == {"cap": "open"}


def test_a_build_is_tied_to_what_it_built_and_to_the_sources(shop):
    needs(shop, "install").write({WHEEL: "old"})
    assert install(shop, {"command": [*python("import sys; open(sys.argv[1], 'w').write('new')"), WHEEL]}).status == 0
    assert shop.states() == {"cap": "met"}
    assert shop.edit("shop/pay.py", "thanks", "cheers").states() == {"cap": "out_of_date"}


def test_a_build_that_fails_and_leaves_no_package_fails_the_requirement(shop):
    assert install(needs(shop, "install"), exits(1)).status == 1
    assert shop.states() == {"cap": "failed"}


@pytest.mark.parametrize(
    ("oracle", "target"),
    [
        ("attestor", SIGNED),
        ("judge", {"command": python("print('true')")}),
        ("monitor", {"path": "bindings.yaml", "max_age": "1d"}),
        ("says", {}),
    ],
)
def test_only_an_observed_run_counts_and_an_older_one_cannot_rescue_it(observed, register, oracle, target):
    register(Says({"status": "passed"}, artifact_type="TestResult", oracle_type="tester", observes=False))
    for _ in range(2):
        assert "asks for an observed run" in verify(observed, oracle, target, requirement="cap").out
        assert standing(observed, "cap") == ("open", "not_observed")
        verify(observed, TESTER, exits(0), requirement="cap")
        assert standing(observed, "cap") == MET


def test_a_summary_that_another_writer_asserts_is_not_observed(observed):
    verify(observed, TESTER, exits(0), requirement="cap")
    trace = observed.trace()
    copied = {key: value for key, value in trace["artifacts"][-1]["payload"].items() if key != "x_pytest_ponens"}
    trace["actions"].append({"id": 9, "type": "Test"})
    trace["artifacts"].append(
        {"artifact_id": "said", "artifact_type": "ConformanceResult", "producer_action_id": 9, "payload": copied}
    )
    observed.write({"trace.json": json.dumps(trace)})
    assert standing(observed, "cap") == ("open", "not_observed")


def test_a_sign_off_cannot_supply_a_label_that_must_be_observed(observed):
    verify(needs(observed, "install"), "attestor", SIGNED, "--label=install", requirement="cap")
    verify(observed, TESTER, exits(0), requirement="cap")
    assert standing(observed, "cap") == ("open", "not_observed")
