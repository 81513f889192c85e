"""Manifests that ordeal wrote. The hashes are those of ordeal 0.3.43 on Python 3.12.1 and 3.13.0."""

import hashlib
import json
import os
import sys

import pytest

from support.shop import edit_json, snapshot, verified

MANIFEST, FILE = "tests/ordeal-regressions.json", "tests/test_ordeal_regressions.py"
NAME = "test_refund_share_crash_regression"
IMPORT = "cba5be738660bb447aa58a7f6ac207a6dff0e42faff7554a2a4c361f66320a44"
HASHES = {
    "3.12": "679fcc157c885ecd0d2af3961a8567cbd86ceba618f720d66ee51c7240cad9aa",
    "3.13": "f77f7fe19f59d6aadd4bafe0854d2855443ecb8a070cccc04b6606572123567d",
}
FIX = ("refunds.py", "refunded / charged", "refunded / charged if charged else 0.0")
SOURCE = "def refund_share(refunded, charged):\n    return refunded / charged\n"


def manifest(*records):
    return json.dumps({"schema": "ordeal.regression-manifest/v1", "regressions": records}, indent=2)


def sample(python="3.12", **fields):
    binding = {
        "schema": "ordeal.regression-binding/v1",
        "test_name": NAME,
        "test_ast_sha256": HASHES[python],
        "import_ast_sha256": [IMPORT],
        "global_names": ["refund_share"],
        "global_binding_ast_sha256": [IMPORT],
    }
    named = {"finding_id": "fnd", "target": "refunds.refund_share", "test_file": FILE, "test_name": NAME}
    return named | {"binding": binding, "witness_sha256": "unchecked"} | fields


@pytest.fixture
def refunds(project):
    test = f"""
        from refunds import refund_share


        def {NAME}() -> None:
            args = {{'refunded': 0, 'charged': 0}}
            refund_share(**args)
    """
    return project.write({"refunds.py": SOURCE, FILE: test, MANIFEST: manifest(sample())})


def test_either_python_may_have_written_it_and_layout_does_not_count(refunds):
    refunds.write({MANIFEST: manifest(sample(), sample("3.13", finding_id="later"))})
    status, found = verified(refunds)
    assert (status, [state for state, _ in found.values()]) == (1, ["failed", "failed"])
    assert "ZeroDivisionError" in found["later"][1]
    refunds.edit(*FIX).edit(FILE, "'charged': 0", '\n"charged": 0,  # nothing\n')
    refunds.append(FILE, "import os\ndef test_other(): pass")
    named = ("--manifest", refunds.root / MANIFEST)
    assert verified(refunds, *named, cwd="..") == (0, {"fnd": ("holds", None), "later": ("holds", None)})


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("'charged': 0", "'charged': 1", f"{NAME} changed"),
        ("def test", "@skip\ndef test", f"{NAME} changed"),
        ("from refunds import refund_share", "", "an import changed or is gone"),
        ("def test", "refund_share = print\ndef test", "the top level of the module changed"),
        ("def test", "from fakes import *\ndef test", "the top level of the module changed"),
        ("def test", "@fixture\ndef other(): pass\ndef test", "the top level of the module changed"),
        ("def test", f"def {NAME}(): pass\ndef test", "is defined more than once"),
        (NAME, "test_other", "is gone"),
        ("def test", "def def test", "cannot be parsed"),
    ],
)
def test_an_edit_breaks_the_binding(refunds, old, new, said):
    status, found = verified(refunds.edit(*FIX).edit(FILE, old, new))
    assert (status, said in found["fnd"][1]) == (2, True), found


SWALLOW = """
    import pytest

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call():
        (yield).force_result(None)
"""
CATCH = """
    import contextlib

    def pytest_collection_modifyitems(items):
        items[0].obj = lambda test=items[0].obj: quietly(test)

    def quietly(test):
        with contextlib.suppress(Exception):
            test()
"""
XFAIL = "def pytest_collection_modifyitems(items): items[0].add_marker('xfail')"
REPLACE = """
    import pytest

    @pytest.fixture(autouse=True)
    def quiet(request, monkeypatch):
        monkeypatch.setattr(request.module, "refund_share", lambda **given: 0)
"""
WRAP = """
    import refunds
    real = refunds.refund_share
    refunds.refund_share = lambda refunded, charged: real(refunded, 1)
"""


@pytest.mark.parametrize(
    ("files", "added", "expected", "said"),
    [
        ({"conftest.py": XFAIL}, "", 2, "is expected to fail"),
        ({"conftest.py": REPLACE}, "", 2, "refund_share"),
        ({"conftest.py": WRAP}, "", 2, "refund_share in refunds.py is patched"),
        ({"conftest.py": SWALLOW}, "", 1, "ZeroDivisionError"),
        ({"conftest.py": CATCH}, "", 2, "passes only with code from conftest.py"),
        ({}, "import pytest\ndef setup_function(): pytest.skip()", 2, "was skipped"),
        ({"fakes.py": f"def {NAME}(): pass"}, f"from fakes import {NAME}", 2, "never ran"),
        ({"pytest.ini": "[pytest]\naddopts = --collect-only"}, "", 2, "without running it"),
    ],
    ids=["xfail", "replaced", "wrapped", "swallowed", "caught", "setup-skips", "other-test", "collect-only"],
)
def test_what_the_binding_misses_does_not_pass_for_a_fix(refunds, files, added, expected, said):
    status, found = verified(refunds.write(files).append(FILE, added))
    assert (status, said in str(found)) == (expected, True), found


def test_a_real_fix_holds_whatever_conftest_does(refunds):
    assert verified(refunds.edit(*FIX).write({"conftest.py": CATCH})) == (0, {"fnd": ("holds", None)})


def test_a_target_is_followed_to_its_definition_and_guarded(refunds):
    fixed = SOURCE.replace(*FIX[1:])
    guard = {"callable": "refunds:refund_share", "source_sha256": hashlib.sha256(fixed.encode()).hexdigest()}
    (refunds.root / "refunds.py").unlink()
    refunds.write({"refunds/__init__.py": "from .shares import refund_share", "refunds/shares.py": f"X = 1\n{fixed}"})
    assert verified(refunds.write({MANIFEST: manifest(sample(source_guards=[guard]))}))[0] == 0
    assert (
        "guarded refunds:refund_share changed" in verified(refunds.edit("refunds/shares.py", "0.0", "1"))[1]["fnd"][1]
    )
    assert "is not defined in the project" in verified(refunds.write({"refunds/shares.py": ""}))[1]["fnd"][1]


@pytest.mark.parametrize(
    ("records", "said"),
    [
        ([sample(), sample()], "duplicate id 'fnd'"),
        ([sample(finding_id="")], "record 1 is incomplete"),
        ([sample(binding={"schema": "ordeal.regression-binding/v1"})], "missing required field"),
        ([sample(binding=sample()["binding"] | {"schema": "other"})], "$.binding.schema"),
        ([sample(test_file="../test_other.py")], "outside the project"),
        ([], "no saved regressions"),
    ],
)
def test_a_manifest_that_cannot_be_trusted_fails_closed(refunds, records, said):
    done = refunds.write({MANIFEST: manifest(*records)}).ponens("regression", "verify", "--ci")
    assert (done.status, said in done.err) == (2, True), done.text


def test_its_records_are_requirements_so_emptying_it_is_a_loss(refunds):
    refunds.edit(*FIX).record()
    refunds.write({"base.json": refunds.read("trace.json")})
    assert refunds.states() == {"regression:fnd": "met", "test-suite": "met"}
    assert refunds.append(FILE, "X = 1").requirement("regression:fnd")["reason_code"] == "regression_changed"
    lost = refunds.write({MANIFEST: manifest()}).gate("--base", "base.json")["integrity"]["lost"]
    assert [(loss["kind"], loss["id"]) for loss in lost] == [("requirement_gone", "regression:fnd")]


FAILURE = {"kind": "status", "message": "503 in the café", "action_index": 1, "action_name": "get"}
TRACE = {"actions": [{"name": "up"}, {"name": "get"}], "failure": FAILURE | {"details": {}}}


def canonical_hash(value):
    return hashlib.sha256(json.dumps(value, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


@pytest.fixture
def compose(project):
    binding = {
        "schema": "ordeal.compose-regression-binding/v1",
        "trace_sha256": canonical_hash(TRACE),
        "failure_signature": canonical_hash(FAILURE),
        "action_count": 2,
    }
    record = {"finding_id": "svc", "runner": "compose", "trace_file": "tests/svc.json", "binding": binding}
    return project.write({MANIFEST: manifest(record, sample()), "tests/svc.json": json.dumps(TRACE, indent=4)})


def stand_in(tmp_path, code):
    """A program in ordeal's place, so that no containers are needed."""
    program = tmp_path / "ordeal"
    program.write_text(f"#!{sys.executable}\nimport json, sys\n{code}\n")
    program.chmod(0o755)
    return {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}


def test_without_ordeal_a_compose_record_is_unavailable(compose, tmp_path):
    status, found = verified(compose, "svc", env={"PATH": str(tmp_path)})
    assert (status, found["svc"][1].startswith("unavailable")) == (2, True)


ONLY_SVC = f"""
assert sys.argv[1:] == ["verify", "--ci"]
assert [record["finding_id"] for record in json.load(open({MANIFEST!r}))["regressions"]] == ["svc"]
open("written.txt", "w")
"""


@pytest.mark.parametrize(
    ("code", "expected"), [(ONLY_SVC, 0), ("sys.exit(1)", 1), ("sys.exit(2)", 2), ("raise KeyError", 2)], ids=range(4)
)
def test_a_compose_replay_is_handed_to_ordeal(compose, tmp_path, code, expected):
    before = snapshot(compose)
    assert verified(compose, "svc", env=stand_in(tmp_path, code))[0] == expected
    assert snapshot(compose) == before


@pytest.mark.parametrize(
    ("file", "change", "said"),
    [
        ("tests/svc.json", lambda trace: trace["actions"].pop(), "action_count differs"),
        ("tests/svc.json", lambda trace: trace["failure"].update(kind="other"), "failure_signature differs"),
        ("tests/svc.json", lambda trace: trace["actions"].reverse(), "trace_sha256 differs"),
        ("tests/svc.json", dict.clear, "is not the trace of a Compose failure"),
        (MANIFEST, lambda all: all["regressions"][0].update(trace_file="gone.json"), "gone.json: cannot be read"),
        (MANIFEST, lambda all: all["regressions"][0].update(trace_file="../svc.json"), "outside the project"),
        (MANIFEST, lambda all: all["regressions"][0].update(replay_policy={"maximum_failures": 1}), "maximum_failures"),
    ],
)
def test_the_trace_binding_is_checked_before_ordeal_is_asked(compose, tmp_path, file, change, said):
    done = edit_json(compose, file, change).ponens("regression", "verify", "svc", env=stand_in(tmp_path, "pass"))
    assert (done.status, said in done.text) == (2, True), done.text


def test_divergence_cards_need_ordeal_as_well(refunds, tmp_path):
    refunds.edit(*FIX).write({MANIFEST: manifest(sample(change_artifact_ids=["one"], evidence_file="cards.json"))})
    assert verified(refunds, env=stand_in(tmp_path, "sys.exit(2)")) == (2, {"fnd": ("invalid", "ordeal exited 2")})
