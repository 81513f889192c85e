"""Installed copies, monorepos, Django, git's ignore rules and bytecode."""

import os
import shutil

import pytest

from support.library import ALL_MET, FILES, UNCAPPED


@pytest.fixture
def installed(library):
    """A src layout whose tests import a copy, as under tox."""
    (library.root / "src").mkdir()
    (library.root / "library").rename(library.root / "src/library")
    shutil.copytree(library.root / "src/library", library.root / ".tox/py/site-packages/library")
    library.edit("pytest.ini", "pythonpath = .", "pythonpath = .tox/py/site-packages")
    return library.edit("bindings.yaml", "library/", "src/library/")


def test_a_copy_with_the_same_meaning_counts_as_the_checkout(installed):
    installed.edit("src/library/loans.py", "class Refused", "# Every line below\n# has moved.\n\n\n\n\nclass Refused")
    installed.write({".tox/py/site-packages/library/_version.py": "VERSION = '1'\n"})
    installed.write({"tests/test_version.py": "import library._version\n"}).append(
        "tests/conftest.py", "import test_version"
    )
    assert installed.record().status == 0
    assert installed.states() == ALL_MET
    installed.edit("src/" + UNCAPPED[0], *UNCAPPED[1:]).edit("src/library/periods.json", "21", "14")
    assert installed.states() == {"late-fee": "out_of_date", "renewals": "met", "loan-period": "out_of_date"}


@pytest.mark.parametrize(
    ("edit", "name"), [(UNCAPPED, "late-fee"), (("library/periods.json", "21", "14"), "loan-period")]
)
def test_a_copy_that_differs_establishes_nothing(installed, edit, name):
    assert installed.edit("src/" + edit[0], *edit[1:]).record().status == 0
    assert f"installed copy of src/{edit[0]} that differs" in installed.requirement(name)["reason"]


def test_a_copy_of_a_module_that_the_checkout_lacks_establishes_nothing(installed):
    (installed.root / "src/library/rules.py").unlink()
    assert installed.record().status == 0
    assert "src/library/rules.py, which the checkout lacks" in installed.requirement("late-fee")["reason"]


def test_a_sibling_package_in_a_monorepo_is_part_of_the_project(project):
    project.write({f"services/loans/{name}": text for name, text in FILES.items()})
    project.write({"libs/money/money/__init__.py": "def least(a, b):\n    return min(a, b)\n", "uv.lock": "1\n"})
    project.write({".gitignore": "*.log\n", "services/loans/debug.log": "old\n"})
    project.edit("services/loans/library/rules.py", "min(value, cap)", "money.least(value, cap)")
    project.edit("services/loans/library/rules.py", "import json", "import json, money\nopen('debug.log').close()")
    project.commit()
    path = {"PYTHONPATH": str(project.root / "libs/money")}
    assert project.pytest("--ponens-trace=trace.json", cwd="services/loans", env=path).status == 0
    gate = ("services/loans/trace.json", "--file", "services/loans/bindings.yaml")
    assert project.write({"services/loans/debug.log": "new\n"}).states(*gate) == ALL_MET
    project.edit("libs/money/money/__init__.py", "min(", "max(")
    assert project.states(*gate) == ALL_MET | {"late-fee": "out_of_date"}
    assert "least in ../../libs/money/money/__init__.py changed" in project.requirement("late-fee", *gate)["reason"]
    assert set(project.write({"uv.lock": "2\n"}).states(*gate).values()) == {"out_of_date"}


def test_a_project_plugin_that_loads_before_ours_is_observed(library):
    library.write({"early.py": "import library.loans\n"})
    assert library.record("-p", "early").status == 0
    assert library.states() == ALL_MET
    assert library.edit(*UNCAPPED).states()["late-fee"] == "out_of_date"


def test_a_file_that_changes_during_the_run_is_not_fresh(library):
    library.append(
        "tests/test_periods.py",
        """
        def test_editor_saves():
            import os
            os.system("echo 'FEE_CAP = 1' >> library/rules.py")
        """,
    )
    assert library.record().status == 0
    assert library.states()["late-fee"] == "out_of_date"


def test_bytecode_from_before_an_edit_establishes_nothing(library):
    rules, caching = library.root / "library/rules.py", {"PYTHONDONTWRITEBYTECODE": ""}
    os.utime(rules, (1_700_000_000.1,) * 2)
    library.run("python", "-c", "import library.rules", env=caching)
    os.utime(next(rules.parent.glob("__pycache__/rules.*")), (1_700_000_000.2,) * 2)
    library.edit("library/rules.py", "min(value", "max(value")
    os.utime(rules, (1_700_000_000.3,) * 2)
    assert library.record().status == 0
    assert "cached bytecode that is older than library/rules.py" in library.requirement("late-fee")["reason"]


DJANGO = {
    "pytest.ini": "[pytest]\npythonpath = .\nDJANGO_SETTINGS_MODULE = site_config.base\n",
    "site_config/__init__.py": "",
    "site_config/base.py": """
        SECRET_KEY = "not secret"
        INSTALLED_APPS = ["notes"]
        ROOT_URLCONF = "notes.urls"
        DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}}
        TEMPLATES = [{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}]
        APPEND_SLASH = True
    """,
    "notes/__init__.py": "",
    "notes/models.py": """
        from django.db import models

        class Note(models.Model):
            text = models.CharField(max_length=20)

            def shout(self):
                return self.text.upper()

            def whisper(self):
                return self.text.lower()
    """,
    "notes/migrations/__init__.py": "",
    "notes/migrations/0001_initial.py": """
        from django.db import migrations, models

        class Migration(migrations.Migration):
            fields = [("id", models.AutoField(primary_key=True)), ("text", models.CharField(max_length=20))]
            operations = [migrations.CreateModel("Note", fields)]
    """,
    "notes/urls.py": """
        from django.urls import path
        from django.views.generic import TemplateView

        urlpatterns = [path("", TemplateView.as_view(template_name="home.html"))]
    """,
    "notes/templates/home.html": "Welcome\n",
    "notes/test_notes.py": """
        import pytest

        from notes.models import Note

        @pytest.mark.ponens("model")
        def test_shout(db):
            assert Note.objects.create(text="a").shout() == "A"

        def test_status(client):
            assert client.get("/").status_code == 200

        @pytest.mark.ponens("page")
        def test_page(client):
            assert b"Welcome" in client.get("/").content
    """,
}


def test_django(project, tmp_path):
    done = project.write(DJANGO).record("-p", "pytest_django.plugin", "--ponens-gate")
    assert done.status == 0, done.text
    edits = [
        ("notes/models.py", "upper", "title", {"model"}),
        ("notes/models.py", "lower", "title", set()),
        ("notes/templates/home.html", "Welcome", "Go away", {"page"}),
        ("notes/urls.py", 'path(""', 'path("home"', {"model", "page"}),
        ("site_config/base.py", "APPEND_SLASH = True", "APPEND_SLASH = False", {"model", "page"}),
        ("site_config/base.py", "APPEND_SLASH", "USE_TZ = False\nAPPEND_SLASH", {"model", "page"}),
        ("notes/migrations/0001_initial.py", "max_length=20", "max_length=2", {"model", "page"}),
    ]
    for number, (*edit, expected) in enumerate(edits):
        states = project.copy(tmp_path / str(number)).edit(*edit).states()
        assert {name for name in ("model", "page") if states[name] != "met"} == expected, edit
    assert project.write({"notes/migrations/0002_more.py": ""}).states()["model"] == "out_of_date"
