import pytest

from support.project import Project

BASE = ("--base", "base.json")


@pytest.fixture(scope="module")
def _weakened(_recorded, tmp_path_factory):
    project = _recorded.copy(tmp_path_factory.mktemp("weakened"))
    project.edit("tests/test_loans.py", "fee == CAP", "check_cents(fee, CAP) is None")
    project.edit("tests/test_periods.py", "== 21", "> 0").record()
    return project


@pytest.fixture
def weakened(_weakened, tmp_path) -> Project:
    return _weakened.copy(tmp_path / "project")


def waivers(project):
    return sorted((project.root / "ponens-waivers").glob("*"))


def test_one_command_accepts_every_loss(weakened):
    blocked = weakened.gate(*BASE)
    assert blocked["verdict"]["waive_command"] == 'ponens waive --base=base.json --reason "..."'
    assert weakened.ponens("waive", *BASE, "--reason", "Periods: vary # now").status == 0
    report = weakened.gate(*BASE)
    assert report["verdict"]["headline"] == "Gate passed: 3 of 3 requirements met, 2 losses waived"
    assert {loss["waiver"]["reason"] for loss in report["integrity"]["waived"]} == {"Periods: vary # now"}
    assert "nothing to waive" in weakened.ponens("waive", *BASE, "--reason", "Again.").out
    assert len(waivers(weakened)) == 1


def test_some_losses(weakened):
    first, second = weakened.gate(*BASE)["integrity"]["lost"]
    weakened.ponens("waive", *BASE, "--loss", first["fingerprint"], "--reason", "Only this.")
    assert weakened.gate(*BASE)["integrity"]["lost"] == [second]


def test_a_waiver_outlasts_layout_but_not_a_later_change(weakened):
    weakened.ponens("waive", *BASE, "--reason", "Agreed.")
    weakened.edit("tests/test_periods.py", '"book") > 0', "'book')>0  # any").record()
    assert weakened.gate(*BASE)["integrity"]["lost"] == []
    weakened.edit("tests/test_periods.py", ">0", ">=0").record()
    assert [loss["id"] for loss in weakened.gate(*BASE)["integrity"]["lost"]] == ["tests/test_periods.py::test_books"]


def test_a_waiver_does_not_cover_a_later_change_behind_the_test(weakened):
    weakened.append("tests/test_periods.py", "def least():\n    return 20\n")
    weakened.edit("tests/test_periods.py", "> 0", "> least()").record()
    weakened.ponens("waive", *BASE, "--reason", "Agreed.")
    weakened.edit("tests/test_periods.py", "return 20", "return 0").record()
    assert weakened.gate(*BASE)["verdict"]["state"] == "lost"


@pytest.mark.parametrize(
    "test",
    [
        "@pytest.fixture\ndef least():\n    return 20\ndef test_books(least):",
        "@pytest.mark.parametrize('least', [20])\ndef test_books(least):",
    ],
)
def test_nor_one_in_its_cases_or_its_fixtures(weakened, test):
    weakened.edit("tests/test_periods.py", "def test_books():", f"import pytest\n{test}")
    weakened.edit("tests/test_periods.py", "> 0", "> least").record()
    weakened.ponens("waive", *BASE, "--reason", "Agreed.")
    weakened.edit("tests/test_periods.py", "20", "0").record()
    assert weakened.gate(*BASE)["verdict"]["state"] == "lost"


def test_a_merged_waiver_is_spent_and_can_be_pruned(weakened):
    weakened.ponens("waive", *BASE, "--reason", "Agreed.")
    assert "Pruned 0 waivers" in weakened.ponens("waive", *BASE, "--prune").out
    weakened.edit("tests/test_periods.py", "> 0", "== 21").record(trace="mended.json")
    weakened.edit("tests/test_periods.py", "== 21", "> 0")
    assert weakened.gate("--base", "mended.json")["verdict"]["state"] == "lost"
    assert "Pruned 1 waiver." in weakened.ponens("waive", "--base", "mended.json", "--prune").out
    assert waivers(weakened) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--reason", "Why."], "--base-ref"),
        (BASE, "--reason"),
        ([*BASE, "--reason", "..."], "in place of the dots"),
        ([*BASE, "--reason", "Why.", "--loss", "0123"], "no loss that is not yet waived"),
    ],
)
def test_bad_usage_writes_nothing(weakened, arguments, message):
    done = weakened.ponens("waive", *arguments)
    assert (done.status, message in done.err, waivers(weakened)) == (2, True, [])


def test_a_malformed_waiver_is_refused(weakened):
    weakened.write({"ponens-waivers/mine.yaml": "format: 1\nreason: Fine.\nlosses: [{fingerprint: all}]\n"})
    done = weakened.ponens("gate", *BASE)
    assert done.status == 2
    assert "mine.yaml:3" in done.err
    assert "ponens waive" in done.err
