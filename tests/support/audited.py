"""The sample project with something of everything that a report shows."""

from support.library import FILES, UNCAPPED
from support.project import Project

AWKWARD = '=HYPERLINK("x") </summary><img src=x onerror=document.title=1> | *b* @all é'
MORE = f"""#
  - {{id: charges, text: '{AWKWARD}', tests: "tests/test_loans.py::test_daily_fee"}}
  - {{id: reminders, text: Reminders go out., unknowns: [{{id: how, text: "By post?"}}]}}
"""


def audited(root):
    """Against base.json, one case of test_daily_fee is gone, and that is waived."""
    project = Project(root).write(FILES).append("bindings.yaml", MORE)
    project.commit()
    project.record(trace="base.json")
    project.edit(*UNCAPPED).edit("tests/test_loans.py", "(0, 0), ", "").record()
    assert project.ponens("waive", "--base", "base.json", "--reason", "Day zero is <b>moot</b>").status == 0
    return project.edit("library/periods.json", "7", "8")
