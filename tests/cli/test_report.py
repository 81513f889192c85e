import csv
import io
import json
import re
import xml.etree.ElementTree as ET

import cmarkgfm
import pytest

from support.audited import AWKWARD, audited
from support.browser import CHROMIUM, browser
from support.policies import artifact, document

DAILY, CAPPED = "tests/test_loans.py::test_daily_fee", "tests/test_loans.py::test_fee_is_capped"
PROBLEMS_FIRST = ["late-fee", "loan-period", "reminders", "renewals", "charges"]
in_chromium = pytest.mark.skipif(not CHROMIUM, reason="there is no chromium on PATH")


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    return audited(tmp_path_factory.mktemp("audited"))


def report(project, *arguments):
    done = project.ponens("report", *arguments)
    assert done.status == 0, done.text
    return done.out


def rows_of(project, *arguments):
    return list(csv.DictReader(io.StringIO(report(project, "--format", "csv", *arguments))))


def test_csv_has_a_row_for_each_link_gap_and_waiver(mixed):
    rows = rows_of(mixed, "--base", "base.json")
    assert list(dict.fromkeys(row["requirement"] for row in rows)) == PROBLEMS_FIRST
    assert [row["requirement"] for row in rows if row["case"] == f"{DAILY}[1-25]"] == ["late-fee", "charges"]
    first = rows[0]
    assert (first["case"], first["outcome"], first["detail"]) == (CAPPED, "failed", "assert 9125 == 500")
    assert first["commit"] == mixed.git("rev-parse", "HEAD")
    assert re.fullmatch(r"pytest .* \d{4}-.*Z", f"{first['environment']} {first['time']}")
    assert [row["freshness"] for row in rows if row["requirement"] == "loan-period"] == ["out of date"]
    assert [(row["kind"], row["detail"]) for row in rows if row["requirement"] == "reminders"] == [
        ("none", ""),
        ("gap", "By post?"),
    ]
    waived = [row for row in rows if row["outcome"] == "waived"]
    assert {row["requirement"] for row in waived} == {"late-fee", "charges"}
    assert waived[0]["waiver"].startswith("Day zero is <b>moot</b> (ponens-waivers/")


def test_no_csv_cell_can_become_a_formula(project):
    texts = ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t=1", "\r=1", "\n=1", "\uff1d1", "a;=1", 'a;"=1', '"=1', "::a"]
    goals = [{"id": "=g", "acceptance": [{"id": str(n), "label": text} for n, text in enumerate(texts)]}]
    gaps = [{"residual_id": f"r{n}", "statement": text} for n, text in enumerate(texts)]
    rows = rows_of(project.write({"trace.json": json.dumps(document(goals=goals, residuals=gaps))}))
    assert len(rows) == 2 * len(texts)
    for cell in (cell for row in rows for cell in row.values()):
        assert not re.search(r'(^|[;\t\r\n])[\s"]*([-+=@\uff1d]|::)', cell), cell
    assert (rows[0]["requirement"], rows[0]["text"]) == ("'=g/0", "'=1+1")


def test_markdown_reads_both_ways_and_keeps_text_as_text(mixed):
    page = ET.fromstring(
        f"<div>{cmarkgfm.github_flavored_markdown_to_html(report(mixed, '--base', 'base.json'))}</div>"
    )
    tables = {
        title.text: [["".join(cell.itertext()) for cell in row] for row in table.findall("tbody/tr")]
        for title, table in zip(page.findall("h2"), page.findall("table"), strict=True)
    }
    assert [row[0] for row in tables["Requirements"]] == PROBLEMS_FIRST
    assert tables["Requirements"][-1][1:3] == [AWKWARD, "met"]
    assert tables["Requirements to tests"][0][:3] == ["late-fee", CAPPED, "failed"]
    assert [f"{DAILY}[1-25]", "late-fee, charges", "passed"] in [row[:3] for row in tables["Tests to requirements"]]
    assert tables["Losses and waivers"][0][-1].startswith("Day zero is <b>moot</b>")
    assert tables["Gaps"] == [["missing", "reminders", "medium", "By post?"]]


@pytest.mark.parametrize("form", ["html", "csv", "markdown"])
def test_results_of_other_writers_are_listed(project, form):
    result = artifact(
        "c", "ConformanceResult", step=1, status="failed", counterexample="days = \ud800-1", engine="lean"
    )
    result["payload"] |= {"reference_artifact_id": "ref:req:fee", "target_symbol": "fee"}
    project.write({"bindings.yaml": "requirements: {id: fee, text: Fee., code: {file: a.py, symbols: fee}}"})
    project.write({"a.py": "def fee(): ...", "trace.json": json.dumps(document("Verify", artifacts=[result]))})
    assert re.search(r"lean.*days = \\+ud800-1", report(project, "--format", form))


@pytest.mark.parametrize(
    ("arguments", "start"),
    [(["a.HTML"], "<!DOCTYPE html>"), (["a.csv"], "requirement,"), (["a.md"], "# "), (["a.md", "--format=csv"], "req")],
)
def test_the_suffix_chooses_the_format(recorded, arguments, start):
    assert report(recorded, "-o", *arguments) == ""
    assert recorded.read(arguments[0]).startswith(start)


@pytest.mark.parametrize("name", ["trace.json", "./base.json", "bindings.yaml"])
def test_never_writes_over_its_input(recorded, name):
    before = recorded.read(name)
    assert recorded.ponens("report", "--base", "base.json", "-o", name).status == 2
    assert recorded.read(name) == before


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    with browser(tmp_path_factory.mktemp("profile")) as opened:
        yield opened


@pytest.fixture
def page(chromium, mixed):
    report(mixed, "--base", "base.json", "-o", "report.html")
    chromium.open(mixed.root / "report.html")
    yield chromium
    assert chromium.heard("Runtime.exceptionThrown") + chromium.heard("Log.entryAdded") == []


def listed(page):
    return page.texts("#requirements summary b")


@in_chromium
def test_html_is_one_file_in_which_text_stays_text(page, mixed):
    assert [sent["request"]["url"] for sent in page.heard("Network.requestWillBeSent")] == [
        (mixed.root / "report.html").as_uri()
    ]
    assert listed(page) == PROBLEMS_FIRST
    assert page.texts("#r5 summary span")[1] == f"charges {AWKWARD}"
    assert page.value("document.querySelectorAll('img, #losses b').length") == 0
    assert "Day zero is <b>moot</b>" in page.texts("#losses td")[-1]
    widths = page.value("[...document.querySelectorAll('svg rect')].map(one => one.getBoundingClientRect().width)")
    assert [width / widths[0] for width in widths] == pytest.approx([1, 1, 1, 2], rel=0.02)


@in_chromium
def test_search_and_filters_narrow_both_directions(page):
    page.type("#search", "DAILY_fee")
    assert (listed(page), page.texts("#tests summary span + span")) == (["late-fee", "charges"], [DAILY])
    page.click("button[value=met]")
    assert listed(page) == ["charges"]
    assert page.texts(".shown")[0] == '1 of 5 requirements, filtered by met, "daily_fee"'
    page.type("#search", " ")
    page.click("button[value=open]")
    assert listed(page) == ["reminders", "renewals", "charges"]


@in_chromium
def test_links_lead_from_a_requirement_to_its_test_and_back(page):
    page.type("#search", "late return")
    page.click("#r1 tbody tr:last-child a")
    assert page.texts("#tests :target[open] summary span + span") == [DAILY]
    page.click(":target tbody a:last-child")
    assert page.texts(":target[open] summary b") == ["charges"]


@in_chromium
def test_printing_unfolds_everything_and_folds_it_again(page):
    folded = "document.querySelectorAll('details:not([open])').length"
    before = page.value(folded)
    page.value(f"addEventListener('beforeprint', () => window.foldedInPrint = {folded})")
    assert page.capture("printToPDF").startswith(b"%PDF")
    assert (before > 0, page.value("foldedInPrint"), page.value(folded)) == (True, 0, before)


@in_chromium
def test_five_thousand_requirements_can_be_searched(chromium, project):
    items = [{"id": f"n{n}", "label": f"Rule {n:04}", "status": "blocked" if n == 77 else "done"} for n in range(5000)]
    project.write({"trace.json": json.dumps(document(goals=[{"id": "g", "acceptance": items}]))})
    report(project, "-o", "report.html")
    chromium.open(project.root / "report.html")
    assert chromium.value("document.querySelector('rect[data-is=failed]').getBoundingClientRect().width") > 5
    chromium.value("dispatchEvent(new Event('beforeprint'))")
    assert chromium.texts("[open] summary b") == ["g/n77"]
    chromium.type("#search", "rule 4999")
    assert listed(chromium) == ["g/n4999"]
    chromium.type("#search", " ")
    chromium.click("button[value=failed]")
    assert listed(chromium) == ["g/n77"]
