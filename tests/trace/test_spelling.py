"""An object's name is the digest of the JSON that docs/formats.md describes, whichever encoder spelled it."""

import hashlib
import json
import random

import msgspec
import pytest

from ponens.trace import store

LETTERS = [*map(chr, range(128)), "é", "\u2028", "\U0001f600", "\udc80"]


def documented_name(value):
    text = json.dumps(msgspec.to_builtins(value), sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def test_any_text_is_named_as_documented():
    chance = random.Random(0)
    for letter in LETTERS:
        words = ["".join(chance.choices(LETTERS, k=2)) + letter for _ in range(3)]
        for value in (store.Text(letter), store.Test(letter, data=dict.fromkeys(words, letter))):
            assert store.name_of(value) == documented_name(value)


@pytest.mark.parametrize("number", [1e-7, 1e16, 0.1, 10**30])
def test_a_definition_with_a_number_is_named_as_documented(number):
    value = store.Definition({"id": "a", "invariants": [number]})
    assert store.name_of(value) == documented_name(value)
