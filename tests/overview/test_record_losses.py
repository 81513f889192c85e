"""What `trace integrity` finds in the record itself, whoever wrote it."""

import pytest

from support.records import REFERENCE, Record, declared


def kinds(losses):
    return [(loss["id"], loss["kind"]) for loss in losses]


def said(losses):
    return [[loss[key] for key in ("id", "what", "reference", "detail")] for loss in losses]


def test_more_evidence_and_a_new_verdict_under_a_new_id_lose_nothing(shop):
    before = declared()
    before.result()
    after = before.copy()
    after.result("failed")
    after.document["artifacts"].reverse()
    assert shop.losses(before, after) == []


def test_the_specified_losses_with_artifacts_first(shop):
    before = declared().item(status="done").item()
    gone, rewritten, moved = (before.result(symbol=symbol) for symbol in "abc")
    proof = before.proof()
    after = before.copy().remove(gone).remove(proof)
    after[rewritten]["payload"]["status"] = "failed"
    after[moved]["payload"]["reference_artifact_id"] = "ref:other"
    after.document["goals"][1]["acceptance"][0]["status"] = "todo"
    del after.document["goals"][2]
    assert said(shop.losses(before, after)) == [
        [gone, "met requirement", REFERENCE, "is gone"],
        [rewritten, "met requirement", REFERENCE, "is gone"],
        [moved, "met requirement", REFERENCE, f"no longer cites {REFERENCE}"],
        [proof, "proof", None, "is gone"],
        ["g2/i", "done requirement item", None, "was done and is open again"],
        ["g3/i", "requirement item", None, "is gone from the definition of done"],
    ]


@pytest.mark.parametrize(
    ("status", "edit"),
    [
        ("failed", {"status": "passed"}),
        ("passed", {"oracle": {"id": "tester", "evidence_strength": "proof"}}),
        ("passed", {"target_symbol": "charge"}),
        ("passed", {"valid_until": "2999-01-01"}),
    ],
)
def test_a_result_edited_under_its_id(shop, status, edit):
    before = declared()
    name = before.result(status)
    after = before.copy()
    after[name]["payload"] |= edit
    assert kinds(shop.losses(before, after)) == [(name, "result_edited")]


def test_a_key_that_no_reading_uses_is_no_edit(shop):
    before = declared()
    name = before.result()
    after = before.copy()
    after[name]["payload"]["x_seen_by"] = "another tool"
    assert shop.losses(before, after) == []


class TestRemovals:
    @pytest.mark.parametrize("status", ["failed", "skipped"])
    def test_what_superseded_a_pass(self, shop, status):
        before = declared()
        before.result()
        name = before.result(status)
        assert kinds(shop.losses(before, before.copy().remove(name))) == [(name, "failure_removed")]

    def test_a_failure_that_a_later_pass_from_elsewhere_left_standing(self, shop):
        before = declared()
        name = before.result("failed", by="fuzzer")
        before.result()
        assert kinds(shop.losses(before, before.copy().remove(name))) == [(name, "failure_removed")]

    def test_a_failure_moved_back_in_time(self, shop):
        before = declared()
        before.step()
        before.result()
        name = before.result("failed")
        after = before.copy()
        after[name]["producer_action_id"] = 1
        assert kinds(shop.losses(before, after)) == [(name, "failure_removed")]

    def test_the_edit_that_outdated_a_proof(self, shop):
        before = Record().item(kind="property", binding={"symbol": "refund"})
        before.proof()
        name = before.add("Diff", summary="refund")
        assert kinds(shop.losses(before, before.copy().remove(name))) == [(name, "failure_removed")]

    def test_the_failure_under_an_item_that_is_stored_as_done(self, shop):
        before = Record().item(evidence={"artifact": "ConformanceResult"}, reference=REFERENCE, status="done")
        name = before.result("failed")
        assert kinds(shop.losses(before, before.copy().remove(name))) == [(name, "failure_removed")]

    @pytest.mark.parametrize("then", [[], ["passed"]])
    def test_a_failure_that_held_nothing_back_may_go(self, shop, then):
        before = declared()
        name = before.result("failed")
        for status in then:
            before.result(status)
        assert shop.losses(before, before.copy().remove(name)) == []

    def test_an_open_defeater_may_be_resolved_but_not_removed(self, shop):
        before = declared()
        name = before.residual("defeater", before.result())
        assert kinds(shop.losses(before, before.copy().remove(name))) == [(name, "defeater_removed")]
        after = before.copy()
        after.add("ResidualResolution", residual_id=name, status="addressed", justification="rechecked")
        assert shop.losses(before, after) == []

    @pytest.mark.parametrize("left", [[], [{"reference_artifact_id": REFERENCE}]])
    def test_a_model_or_its_checksum(self, shop, left):
        before = Record().declare().model(checksum="new")
        before.result(reference_checksum="old")
        after = before.copy()
        after.document["reference_artifacts"] = left
        assert kinds(shop.losses(before, after)) == [(REFERENCE, "model_removed")]


def test_an_item_that_asks_for_less(shop):
    before, after = Record().item(min_strength="proof"), Record().item(min_strength="tests")
    assert kinds(shop.losses(before, after)) == [("g1/i", "requirement_weakened")]
    assert shop.losses(after, before) == []
