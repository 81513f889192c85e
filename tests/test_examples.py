import shutil

import pytest

from support.manual import TOP, follow


def test_a_newcomer_can_follow_the_readme(project):
    pytest.importorskip("crosshair")
    leftovers = shutil.ignore_patterns("trace.json", ".*", "__pycache__")
    shutil.copytree(TOP / "examples/lending", project.root, dirs_exist_ok=True, ignore=leftovers)
    project.commit()
    assert follow(project, "examples/lending/README.md") == 11
    assert project.gate("trace.json", "signoffs.json")["summary"]["met"] == 4
