"""The shipped JSON Schemas. Run this file to write the generated ones again after changing their types."""

import json
from functools import cache
from pathlib import Path

import jsonschema
import msgspec

import ponens
from ponens.overview.view import GateReport, Integrity, Overview

FOLDER = Path(ponens.__file__).parent / "schemas"
GENERATED = {"overview": Overview, "gate": GateReport, "integrity": Integrity}


def generate(name):
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(GENERATED[name])}


def shipped(name):
    return json.loads((FOLDER / f"{name}.schema.json").read_bytes())


@cache
def _validator(name):
    return jsonschema.Draft202012Validator(shipped(name))


def check(name, value):
    _validator(name).validate(value)
    return value


if __name__ == "__main__":
    for name in GENERATED:
        (FOLDER / f"{name}.schema.json").write_text(json.dumps(generate(name), indent=2) + "\n")
