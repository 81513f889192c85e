"""Saved regressions as requirements."""

import pytest

from support.shop import BUG, MANIFEST, edit_json

BINDINGS = "requirements: [{id: fees, text: Fees hold., tests: [tests], depends_on: ['regression:cap']}]"


def lost(project):
    report = project.gate("--base", "base.json")
    gone = [loss for loss in report["integrity"]["lost"] if loss.get("kind") == "requirement_gone"]
    return report["verdict"]["exit_status"], [loss["id"] for loss in gone]


@pytest.mark.parametrize("other", ["test-suite", "fees"])
def test_dropping_one_is_a_loss_with_or_without_a_requirements_file(saved, other):
    if other == "fees":
        saved.write({"bindings.yaml": BINDINGS})
    saved.record()
    saved.write({"base.json": saved.read("trace.json")})
    assert saved.states("--base", "base.json") == {other: "met", "regression:cap": "met"}
    assert saved.requirement("regression:cap")["location"] == {"file": MANIFEST, "line": 5}
    edit_json(saved, MANIFEST, lambda manifest: manifest["regressions"].clear())
    assert lost(saved) == (3, ["regression:cap"])
    (saved.root / MANIFEST).unlink()
    saved.record()
    assert lost(saved) == (3, ["regression:cap"])


def test_a_defect_that_is_back_fails_its_requirement(saved):
    saved.edit(*BUG).record()
    assert saved.states()["regression:cap"] == "failed"


@pytest.mark.parametrize(
    ("file", "text", "said"),
    [
        ("tests/test_fees.py", "def check(actual, limit): pass", "check in tests/test_fees.py changed"),
        ("tests/conftest.py", "from shop import fees\nfees.CAP = 0", "CAP in shop/fees.py is patched"),
    ],
    ids=["edited", "patched"],
)
def test_a_broken_binding_keeps_it_open_though_the_test_passes(saved, file, text, said):
    assert saved.append(file, text).record().status == 0
    found = saved.requirement("regression:cap")
    assert (found["state"], found["reason_code"], said in found["reason"]) == ("open", "regression_changed", True)


def test_a_damaged_manifest_stops_the_recording_and_the_gate(saved):
    saved.write({MANIFEST: "{}"})
    assert "unknown schema" in saved.record().text
    done = saved.ponens("gate")
    assert (done.status, "unknown schema" in done.err) == (2, True)


def test_a_requirement_cannot_take_the_id_of_a_regression(saved):
    done = saved.write({"bindings.yaml": "requirements: [{id: 'regression:cap', text: Other.}]"}).ponens("gate")
    assert (done.status, "bindings.yaml:1: duplicate id 'regression:cap'" in done.err) == (2, True)
