import shlex

import pytest

from ponens.render.commands import Given
from support.library import UNCAPPED

RECORD = "pytest --ponens-trace=trace.json"


@pytest.mark.parametrize(
    ("command", "fitted"),
    [
        (f"{RECORD} --ponens-refresh", "pytest '--ponens-trace=a b.json' --ponens-file=r.yaml --ponens-refresh"),
        ("ponens gate", "ponens gate 'a b.json' c.json --file=r.yaml"),
        ("ponens explain 'x y' --all", "ponens explain 'x y' 'a b.json' c.json --file=r.yaml --all"),
        ("ponens trace check", "ponens trace check 'a b.json'"),
        ("ponens protect trace.json x", "ponens protect 'a b.json' --file=r.yaml x"),
        ("ponens verify --requirement x", "ponens verify 'a b.json' --file=r.yaml --requirement x"),
        ("ponens verify own.json --oracle x", None),
        ("ponens gate own.json", None),
        ("ponens waive c.json --reason x", None),
        ("pytest --collect-only -q", None),
    ],
)
def test_a_command_names_what_the_reader_named(command, fitted):
    assert Given(["a b.json", "c.json"], "r.yaml").fit(command) == (fitted or command)
    assert Given().fit(command) == Given(["trace.json"]).fit(command) == command


def test_typing_the_next_step_mends_a_trace_kept_elsewhere(library):
    sound = library.read(UNCAPPED[0])
    library.edit(*UNCAPPED).record(trace="out/run.json")
    library.write({UNCAPPED[0]: sound})
    step = library.ponens("explain", "late-fee", "out/run.json").out.splitlines()[-1]
    assert library.run(*shlex.split(step)).status == 0
    assert library.gate("out/run.json")["verdict"]["state"] == "pass"
    assert "--ponens-trace=gone.json`" in library.ponens("explain", "late-fee", "gone.json").err


def test_a_run_and_the_gate_name_the_trace_that_they_used(library):
    step = "pytest --ponens-trace=run.json --ponens-refresh"
    assert step in library.edit(*UNCAPPED).record(trace="run.json").out
    assert step in library.ponens("gate", "run.json").out
