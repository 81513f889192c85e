"""A small shop with one bug that has been fixed, for saved regressions."""

import json

MANIFEST = "tests/ponens-regressions.json"
TEST = "tests/test_fees.py::test_cap"
BUG = ("shop/fees.py", "min(cents, CAP)", "cents")
FILES = {
    "pytest.ini": "[pytest]\n",
    "shop/__init__.py": "",
    "shop/fees.py": """
        CAP = 500


        def fee(cents):
            return min(cents, CAP)
    """,
    "tests/conftest.py": """
        import pytest


        @pytest.fixture
        def most():
            return 500
    """,
    "tests/test_fees.py": """
        import pytest

        from shop import fees

        AMOUNTS = [100, 900]


        def check(actual, limit):
            assert actual <= limit


        @pytest.mark.parametrize("cents", AMOUNTS)
        def test_cap(cents, most):
            check(fees.fee(cents), most)
    """,
}


def edit_json(project, name, change):
    document = json.loads(project.read(name))
    change(document)
    return project.write({name: json.dumps(document, indent=2)})


def snapshot(project):
    """Every file and folder, git's own included."""
    return {path: path.is_file() and (path.read_bytes(), path.stat().st_mtime_ns) for path in project.root.rglob("*")}


def verified(project, *arguments, **options):
    """The exit status, and each regression's state and reason."""
    done = project.ponens("regression", "verify", "--json", *arguments, **options)
    assert done.out, done.text
    return done.status, {one["id"]: (one["state"], one["reason"]) for one in done.json()["regressions"]}
