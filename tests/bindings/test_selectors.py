import random

import pytest

from ponens.bindings.model import Selectors, selects

NODE = "tests/unit/test_fees.py::TestCap::test_late[3-a.b]"


@pytest.mark.parametrize(
    "selector",
    [
        *(NODE, "tests", "tests/", "tests/unit/test_fees.py", "tests/unit/test_fees.py::TestCap"),
        *("tests/unit/test_fees.py::TestCap::test_late", "*", "*::test_la*", "tests/*.py", "*[3-*]", "t*t*t*::TestCap"),
    ],
)
def test_a_node_id_or_a_prefix_that_ends_at_a_boundary(selector):
    assert selects(selector, NODE)


@pytest.mark.parametrize(
    "selector",
    ["test", "unit", "tests/unit/test_fees", "*::Test", "*::test_lat?", "*test_late[0-9]*", "*[3-a?b]", NODE + "x"],
)
def test_nothing_else_and_only_the_star_is_wild(selector):
    assert not selects(selector, NODE)


def test_many_stars_do_not_make_matching_explode():
    assert not selects("a*" * 50 + "b", "a" * 5000)


def test_the_index_finds_what_trying_each_selector_finds():
    rng = random.Random(0)
    pieces = ["a", "b", "/", "::", "[", "]"]
    selectors = {"".join(rng.choices([*pieces, "*"], k=rng.randint(1, 4))) for _ in range(300)}
    index = Selectors(selectors)
    for _ in range(200):
        node = "".join(rng.choices(pieces, k=rng.randint(1, 6)))
        assert sorted(index.matching(node)) == sorted(one for one in selectors if selects(one, node))
