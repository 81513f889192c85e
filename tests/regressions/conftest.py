import pytest

from support.project import Project
from support.shop import BUG, FILES, TEST


@pytest.fixture
def fixed(project):
    """The shop with its bug committed, and the fix and its test only on disk."""
    return _fixed(project)


def _fixed(project):
    project.write(FILES).edit(*BUG).write({"tests/test_fees.py": ""}).commit()
    return project.write(FILES)


@pytest.fixture(scope="session")
def _saved(_environment, tmp_path_factory):
    project = _fixed(Project(tmp_path_factory.mktemp("saved")))
    done = project.ponens("regression", "save", TEST, "--fails-at=HEAD", "--replays=2")
    assert done.status == 0, done.text
    return project


@pytest.fixture
def saved(_saved, tmp_path):
    """The fixed shop with the regression `cap`."""
    return _saved.copy(tmp_path / "project")
