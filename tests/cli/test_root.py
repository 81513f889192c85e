import pytest

from ponens import __version__
from ponens.cli.root import COMMANDS


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help_with_an_example(project, name):
    done = project.ponens(name, "--help")
    assert (done.status, f"ponens {name}" in done.out.partition("Example")[2]) == (0, True)


def test_version_and_a_misspelt_command(project):
    assert __version__ in project.ponens("--version").out
    done = project.ponens("explian")
    assert (done.status, "Did you mean" in done.err, "explain" in done.err) == (2, True, True)
