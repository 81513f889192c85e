"""What each way of ending establishes. One run holds them all, each under a requirement of its own."""

import pytest

from ponens.trace.storage import open_trace
from support.project import Project

SUITE = """
    import os
    import unittest
    from unittest import mock

    import freezegun
    import pytest
    from hypothesis import given, settings, strategies

    bind = pytest.mark.ponens
    tries = []

    @pytest.fixture
    def broken():
        raise OSError("no database")

    @pytest.fixture
    def leaky():
        yield
        raise OSError("still open")

    def swallowed(function):
        def instead(): pass
        return instead

    @bind("passes")
    def test_passes(): pass

    @bind("fails")
    def test_fails():
        assert 1 + 1 == 3

    @bind("setup")
    def test_setup(broken): pass

    @bind("teardown")
    def test_teardown(leaky): pass

    @bind("skip")
    @pytest.mark.skip(reason="later")
    def test_skip(): pass

    @bind("xfail")
    @pytest.mark.xfail
    def test_xfail(): assert False

    @bind("xpass")
    @pytest.mark.xfail
    def test_xpass(): pass

    @bind("strict")
    @pytest.mark.xfail(strict=True)
    def test_strict(): pass

    @bind("not-run")
    @pytest.mark.xfail(run=False)
    def test_not_run(): pass

    @bind("no-cases")
    @pytest.mark.parametrize("n", [])
    def test_no_cases(n): pass

    @pytest.mark.parametrize("n", [pytest.param(1, marks=bind("one-param"), id="a::b[c]@d"), 2])
    def test_params(n): assert n == 1

    @bind("siblings")
    @pytest.mark.parametrize("n", [1, pytest.param(2, marks=pytest.mark.skip)])
    def test_siblings(n): pass

    @bind("retried")
    @pytest.mark.flaky(reruns=1)
    def test_retried():
        tries.append(1)
        assert len(tries) == 2

    @bind("retried-in-vain")
    @pytest.mark.flaky(reruns=1)
    def test_retried_in_vain(): assert not "this"

    @bind("never-called")
    @swallowed
    def test_never_called(): assert False

    @bind("rewritten")
    def test_rewritten(): assert False

    @bind("swallowed-by-a-hook")
    def test_swallowed(): 1 / 0

    @bind("hypothesis")
    @settings(database=None, derandomize=True, deadline=None)
    @given(strategies.integers(0, 99))
    def test_small(n): assert n < 10

    @bind("hypothesis-passes")
    @settings(database=None, max_examples=2, deadline=None)
    @given(strategies.booleans())
    def test_any(flag): assert flag in (True, False)

    @bind("shared-interpreter")
    def test_leaves_a_mess(tmp_path, monkeypatch, request):
        frozen = freezegun.freeze_time("2001-01-01")
        frozen.start()
        request.config.add_cleanup(frozen.stop)
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr("builtins.open", mock.mock_open(read_data="x"))
        monkeypatch.setattr(os, "write", None)

    class TestUnittest(unittest.TestCase):
        @bind("subtest")
        def test_subtests(self):
            for n in (2, 1):
                with self.subTest(n):
                    self.assertEqual(n, 1)

        @bind("unexpected-success")
        @unittest.expectedFailure
        def test_unexpected(self): pass

    @bind("async")
    class TestAsync(unittest.IsolatedAsyncioTestCase):
        async def test_awaited(self): pass

    @bind("never-awaited")
    @pytest.mark.filterwarnings("ignore")
    class TestNotAsync(unittest.TestCase):
        async def test_not_awaited(self): assert False
"""
CONFTEST = """
    import pytest

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(item):
        report = yield
        if item.name == "test_rewritten":
            report.outcome = "passed"
        return report

    @pytest.hookimpl(hookwrapper=True)
    def pytest_pyfunc_call(pyfuncitem):
        outcome = yield
        if pyfuncitem.name == "test_swallowed":
            outcome.force_result(True)
"""
SUBTESTS = """
    import pytest

    @pytest.mark.ponens("subtests-fixture")
    def test_fixture(subtests):
        for n in (2, 1):
            with subtests.test(n=n):
                assert n == 1

    @pytest.mark.ponens("subtest-skipped")
    def test_skipped(subtests):
        with subtests.test():
            pytest.skip("not here")
"""
SKIPPED_MODULE = (
    "import pytest\npytest.importorskip('no_such_module')\n@pytest.mark.ponens('skipped-module')\ndef test(): pass\n"
)
HAS_SUBTESTS = pytest.version_tuple >= (9,)
EXPECTED = {
    "passes": ("met", ""),
    "fails": ("failed", "test_all.py::test_fails: assert (1 + 1) == 3"),
    "setup": ("failed", "error at setup: OSError: no database"),
    "teardown": ("failed", "error at teardown: OSError: still open"),
    "skip": ("open", "test_all.py::test_skip was skipped: later"),
    "xfail": ("open", "is expected to fail"),
    "xpass": ("open", "passed, but is marked as expected to fail"),
    "strict": ("failed", "XPASS(strict)"),
    "not-run": ("open", "is expected to fail"),
    "no-cases": ("open", "was skipped"),
    "one-param": ("met", ""),
    "siblings": ("open", "test_siblings[2] was skipped"),
    "retried": ("met", ""),
    "retried-in-vain": ("failed", "assert not 'this'"),
    "never-called": ("open", "its own function never ran"),
    "rewritten": ("failed", "a hook reported a pass"),
    "swallowed-by-a-hook": ("failed", "it raised ZeroDivisionError"),
    "hypothesis": ("failed", "test_small( n=10, ): assert 10 < 10"),
    "hypothesis-passes": ("met", ""),
    "shared-interpreter": ("met", ""),
    "subtest": ("failed", "2 != 1"),
    "unexpected-success": ("failed", "Unexpected success"),
    "async": ("met", ""),
    "never-awaited": ("open", "its own function never ran"),
    "skipped-module": ("open", "test_optional.py was skipped"),
} | ({"subtests-fixture": ("failed", "assert 2 == 1"), "subtest-skipped": ("open", "not here")} if HAS_SUBTESTS else {})


@pytest.fixture(scope="module", params=[(), ("-p", "xdist.plugin", "-n2", "--dist=loadgroup")], ids=["serial", "xdist"])
def ran(request, tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("outcomes"))
    project.write({"test_all.py": SUITE, "conftest.py": CONFTEST, "test_optional.py": SKIPPED_MODULE})
    project.write({"test_sub.py": SUBTESTS if HAS_SUBTESTS else "", "pytest.ini": "[pytest]\n"})
    project.write({"bindings.yaml": "requirements:\n" + "".join(f"- {{id: {n}, text: It holds.}}\n" for n in EXPECTED)})
    done = project.record("-p", "pytest_rerunfailures", "--tb=short", *request.param)
    assert done.status == 1, done.text
    return project, project.gate()


@pytest.mark.parametrize("name", EXPECTED)
def test_outcome(ran, name):
    found = next(one for one in ran[1]["requirements"] if one["id"] == name)
    state, words = EXPECTED[name]
    assert (found["state"], words in (found["reason"] or "")) == (state, True), found["reason"]


def test_a_pass_on_retry_leaves_a_gap(ran):
    assert [gap["id"] for gap in ran[1]["gaps"]] == ["retried:retried"]


def test_only_a_pass_or_a_failure_carries_strength(ran):
    results = [one["payload"] for one in ran[0].trace()["artifacts"] if one["artifact_type"] == "ConformanceResult"]
    assert {(one["status"], one["oracle"].get("evidence_strength")) for one in results} == {
        *(("passed", "tests"), ("failed", "tests"), ("partial", None), ("unknown", None))
    }


def test_a_failure_points_at_its_line(ran):
    location = next(one for one in ran[1]["requirements"] if one["id"] == "fails")["location"]
    assert "1 + 1 == 3" in ran[0].read(location["file"]).splitlines()[location["line"] - 1]


def test_a_clock_that_a_test_froze_does_not_date_the_run(ran):
    [run] = open_trace(ran[0].root / "trace.json").store.latest_runs()
    assert not run.time.startswith("2001")


def test_a_worker_that_crashes_fails_its_test_alone(library):
    library.edit("tests/test_periods.py", "assert due_in", "import os; os._exit(1); assert due_in")
    assert library.record("-p", "xdist.plugin", "-n1").status == 1
    assert library.states() == {"late-fee": "met", "renewals": "met", "loan-period": "failed"}
    assert "crashed" in library.requirement("loan-period")["reason"]


def test_nothing_is_established_with_assertions_off(library):
    assert library.record(env={"PYTHONOPTIMIZE": "1"}).status == 0
    assert all("assertions are switched off" in one["reason"] for one in library.gate()["requirements"])


def test_a_symbol_must_run_and_a_selector_must_match(library):
    library.edit("bindings.yaml", "[late_fee]", "[late_fee, shelf_mark]")
    library.edit(
        "bindings.yaml", "[tests/test_periods.py]", "[tests/test_periods.py, tests/test_periods.py::test_gone]"
    )
    assert library.record().status == 0
    assert "never ran shelf_mark" in library.requirement("late-fee")["reason"]
    assert "test_gone matches no test" in library.requirement("loan-period")["reason"]
