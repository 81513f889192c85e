import pytest

from support.records import Shop


@pytest.fixture
def shop(project):
    return Shop(project)
