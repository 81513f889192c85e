"""Inputs that a test reaches indirectly: parameters that are made after its import, links, and database URIs."""

import sqlite3
from contextlib import closing

import pytest

from support.project import Project

HEAD = "import sqlite3\nfrom pathlib import Path\nimport pytest\nfrom shop import cases\n"
PARAMETERS = "@pytest.mark.parametrize('x', {})\ndef test_it(x):\n    assert {} == '1'\n"
TESTS = {
    "generator": PARAMETERS.format("cases.computed()", "x"),
    "generator_file": PARAMETERS.format("cases.from_file()", "x"),
    "glob": PARAMETERS.format("Path('data/globbed').rglob('*.txt')", "x.read_text()"),
    "fixture_glob": (
        "@pytest.fixture(params=Path('data/params').rglob('*.txt'))\ndef x(request):\n    return request.param\n"
        "def test_it(x):\n    assert x.read_text() == '1'\n"
    ),
    "class_hook": (
        "class TestIt:\n    def pytest_generate_tests(self, metafunc):\n"
        "        metafunc.parametrize('x', [cases.for_hook()])\n    def test_it(self, x):\n        assert x == 1\n"
    ),
    "uri": (
        "def test_it():\n    database = sqlite3.connect('file:data/a%20b.db?mode=ro', uri=True)\n"
        "    assert database.execute('pragma user_version').fetchone() == (1,)\n    database.close()\n"
    ),
    "file_link": "def test_it():\n    assert Path('data/current.txt').read_text() == '1'\n",
    "folder_link": "def test_it():\n    assert Path('data/current/value.txt').read_text() == '1'\n",
}
FILES = {
    "pytest.ini": "[pytest]\npythonpath = .\n",
    "shop/__init__.py": "",
    "shop/cases.py": """
        def computed():
            yield '1'

        def from_file():
            with open('data/case.txt') as file:
                text = file.read()
            yield text

        def for_hook():
            return 1
    """,
    **dict.fromkeys(("data/case.txt", "data/globbed/a.txt", "data/params/a.txt", "data/one/value.txt"), "1"),
    "data/two/value.txt": "2",
}


def set_version(project, version):
    with closing(sqlite3.connect(project.root / "data/a b.db")) as database:
        database.execute(f"pragma user_version = {version}")


def link(project, name, target):
    (project.root / name).unlink(missing_ok=True)
    (project.root / name).symlink_to(target)


EDITS = {
    "generator": lambda project: project.edit("shop/cases.py", "yield '1'", "yield '22'"),
    "generator_file": lambda project: project.write({"data/case.txt": "2"}),
    "glob": lambda project: project.write({"data/globbed/b.txt": "2"}),
    "fixture_glob": lambda project: project.write({"data/params/b.txt": "2"}),
    "class_hook": lambda project: project.edit("shop/cases.py", "return 1", "return 22"),
    "uri": lambda project: set_version(project, 2),
    "file_link": lambda project: link(project, "data/current.txt", "two/value.txt"),
    "folder_link": lambda project: link(project, "data/current", "two"),
}


@pytest.fixture
def shop(tmp_path):
    project = Project(tmp_path).write(FILES)
    project.write({f"tests/test_{name}.py": HEAD + text for name, text in TESTS.items()})
    lines = [f"- {{id: {name}, text: It holds., tests: tests/test_{name}.py}}" for name in TESTS]
    project.write({"bindings.yaml": "\n".join(["requirements:", *lines, ""])})
    set_version(project, 1)
    link(project, "data/current.txt", "one/value.txt")
    link(project, "data/current", "one")
    project.commit()
    done = project.record()
    assert done.status == 0, done.text
    return project


def test_each_edit_outdates_just_the_test_that_it_breaks(shop):
    expected = dict.fromkeys(TESTS, "met")
    assert shop.states() == expected
    for name, edit in EDITS.items():
        edit(shop)
        expected[name] = "out_of_date"
        assert shop.states() == expected
    shop.record()
    assert set(shop.states().values()) == {"failed"}
