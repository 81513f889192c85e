import itertools

import pytest

from support.library import ALL_MET, UNCAPPED
from support.records import FAILED, MET, OUT_OF_DATE, Record, declared, refusal


def jobs(count=2):
    return [declared(trace_id=f"job-{number}") for number in range(count)]


@pytest.mark.parametrize("bad", [0, 1])
@pytest.mark.parametrize(("status", "verdict"), [("failed", FAILED), ("skipped", ("open", "inconclusive"))])
@pytest.mark.parametrize("difference", [{}, {"by": "other"}, {"file": "payments.py"}])
def test_a_pass_in_one_job_never_supersedes_bad_news_in_another(shop, bad, status, verdict, difference):
    records = jobs()
    records[bad].result(status)
    records[1 - bad].result(**difference)
    assert shop.verdict(shop.merge(*records)) == verdict


@pytest.mark.parametrize("bad", [0, 1])
def test_a_failure_is_not_answered_by_a_pass_for_another_file(shop, bad):
    records = jobs()
    records[bad].result("failed", file="payments.py")
    records[bad].result(file="legacy.py")
    for _ in range(2):
        records[1 - bad].result(file="payments.py")
    assert shop.verdict(shop.merge(*records)) == FAILED


def test_a_failure_that_its_own_trace_answered_stays_answered(shop):
    trunk = declared()
    trunk.result("failed")
    fixed, other = trunk.copy(), trunk.copy()
    fixed.result()
    other.add("AnalysisNote", text="unrelated")
    merged = shop.merge(other, fixed)
    assert shop.verdict(merged) == MET
    assert [len(merged.document[key]) for key in ("actions", "artifacts")] == [3, 3]


def test_a_result_that_moved_is_still_known_by_the_step_that_produced_it(shop):
    failing, passing = jobs()
    name = failing.result("failed", id="failure")
    failing.add("AnalysisNote", id="note")
    passing.result()
    merged = shop.merge(failing, passing)
    assert (merged[name]["producer_action_id"], merged.document["actions"][0]["outputs"]) == (4, [name])
    assert shop.merge(merged, failing).document == merged.document


def test_each_trace_keeps_its_own_order_around_a_shared_step(shop):
    longer, recovered = declared(), declared()
    longer.add("AnalysisNote")
    recovered.result("failed")
    for record in (longer, recovered):
        record.result(id="shared")
    longer.add("AnalysisNote")
    assert shop.verdict(shop.merge(longer, recovered)) == MET


def test_results_that_read_alike_but_answer_different_goals_both_survive(shop):
    records = jobs()
    for record, symbol in zip(records, ("refund", "charge"), strict=True):
        record.proof("refuted", symbol)
    by_symbol = shop.overview(shop.merge(*records))["evidence"]["by_symbol"]
    assert {symbol: best["status"] for symbol, best in by_symbol.items()} == {"charge": "refuted", "refund": "refuted"}


def test_what_names_a_renamed_artifact_follows_it(shop):
    records = [declared("refund", "charge", trace_id=name) for name in "ab"]
    for record, symbol in zip(records, ("refund", "charge"), strict=True):
        record.residual("defeater", record.result(symbol=symbol))
    records[1].add("ResidualResolution", residual_id="a2", status="waived", justification="known")
    shop.require(code=[{"file": "payments.py", "symbols": ["refund", "charge"]}])
    assert [row["state"] for row in shop.requirement(shop.merge(*records))["symbols"]] == ["failed", "met"]


@pytest.mark.parametrize("marks", list(itertools.permutations(["stale", "fresh", "unchecked"], 2)))
def test_out_of_date_in_one_input_is_out_of_date(shop, marks):
    records = jobs()
    for record, mark in zip(records, marks, strict=True):
        record.mark(record.result(), mark)
    assert shop.verdict(shop.merge(*records)) == (OUT_OF_DATE if "stale" in marks else MET)


def test_inputs_that_disagree_about_the_model_trust_neither(shop):
    records = [Record(checksum).declare().model(checksum=checksum) for checksum in ("one", "two")]
    for record in records:
        record.result(reference_checksum=record.document["trace_id"])
    assert shop.verdict(shop.merge(*records)) == OUT_OF_DATE


def test_unrelated_goals_with_one_id_and_unknown_keys_all_survive(shop):
    one, two = Record("one", x_one={"a": 1}).item(status="done"), Record("two", x_two=[2]).item(status="blocked")
    two.document["goals"][0]["intent"] = "something else"
    merged = shop.merge(one, two)
    assert (merged.document["x_one"], merged.document["x_two"]) == ({"a": 1}, [2])
    assert sorted(item["state"] for item in shop.overview(merged, file=False)["requirements"]) == ["failed", "met"]


def test_a_trace_whose_steps_are_ambiguous_is_refused(shop):
    record = declared().list("actions", {"id": 1, "type": "Test"}, {"id": 1, "type": "Verify"})
    done = shop.project.ponens("trace", "merge", shop.save(record), shop.save(declared(), "other.json"))
    assert "trace.json: cannot be merged" in refusal(done)


def test_a_bad_input_leaves_the_output_alone(shop):
    before = shop.project.write({"bad.json": "["}).read(shop.save(declared()))
    assert "bad.json" in refusal(shop.project.ponens("trace", "merge", "trace.json", "bad.json", "-o", "trace.json"))
    assert shop.project.read("trace.json") == before


def test_shards_of_a_pytest_run(library):
    shards = ["one.json", "two.json"]
    library.record("-k", "daily or books", trace=shards[0])
    library.record("-k", "not daily and not books", trace=shards[1])
    assert library.states(shards[0])["late-fee"] == "open"
    printed = {library.ponens("trace", "merge", *order).out for order in itertools.permutations(shards)}
    assert len(printed) == 1
    assert library.ponens("trace", "merge", *shards, "-o", shards[0]).status == 0
    assert library.states(shards[0]) == library.states(*shards) == ALL_MET
    assert library.ponens("trace", "validate", shards[0], "--strict").status == 0

    library.edit(*UNCAPPED).record(trace="three.json")
    assert library.states("three.json", shards[0])["late-fee"] == "failed"
