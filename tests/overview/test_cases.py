"""pytest's cases from results that stand side by side. Clocks matter here, so the runs are made by hand."""

import pytest

from ponens.overview.cases import Seen, combine
from ponens.trace import store


def shard(time, narrowed=False, **cases):
    """Each case is an outcome, with a star if it is out of date."""
    run = store.Run(time, "", narrowed=narrowed)
    return run, [
        Seen(store.Case(name, "", time, said.rstrip("*")), store.Test(name), run, "changed" if "*" in said else None)
        for name, said in cases.items()
    ]


@pytest.mark.parametrize(
    ("shards", "expected"),
    [
        ([shard("1", a="passed"), shard("2", a="failed")], ["a failed", "a passed"]),
        ([shard("1", a="passed"), shard("2", a="skipped")], ["a skipped", "a passed"]),
        ([shard("1", a="passed"), shard("2", a="deselected")], ["a passed"]),
        ([shard("1", a="failed*"), shard("2", a="passed")], ["a passed"]),
        ([shard("1", a="passed*"), shard("2", a="not_run")], ["a passed*"]),
        # b is gone only if a whole collection that came later does not have it.
        ([shard("1", b="failed*"), shard("2", a="passed")], ["a passed"]),
        ([shard("1", b="failed*"), shard("2", True, a="passed")], ["a passed", "b failed*"]),
        ([shard("3", b="failed*"), shard("2", a="passed")], ["a passed", "b failed*"]),
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_every_fresh_outcome_counts_and_otherwise_the_most_telling(shards, expected, order):
    found = combine(shards[::order])
    assert [f"{seen.case.id} {seen.case.outcome}{'*' * bool(seen.changed)}" for seen in found] == expected
