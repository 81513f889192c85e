import os
import py_compile

import pytest

from ponens.oracles import get_oracle
from support.oracles import last_payload, standing, verify

pytest.importorskip("crosshair")

FILES = {
    "pytest.ini": "[pytest]\npythonpath = src\n",
    "bindings.yaml": """
        requirements:
          - id: cap
            text: A fee stays within the cap.
            code: [{file: src/fees/late.py, symbols: [fee]}]
            tests: [tests]
            conformance: {strength: proof}
    """,
    "src/fees/__init__.py": "",
    "src/fees/law.py": "LEGAL_MOST = 600\n",
    "src/fees/late.py": '''
        from .law import LEGAL_MOST


        def daily(days: int) -> int:
            """
            post: __return__ >= 0
            """
            return max(days, 0) * 25


        def fee(days: int) -> int:
            """What lateness costs.

            post: 0 <= __return__ <= LEGAL_MOST
            """
            return min(daily(days), 500)


        def other(n: int) -> int:
            """post: __return__ > n"""
            return n + 1
    ''',
    "tests/test_late.py": "from fees.late import fee\n\ndef test_fee():\n    assert fee(2) == 50\n",
}
LATE = "src/fees/late.py"


def test_a_requirement_that_needs_a_proof(project):
    project.write(FILES).record()
    assert project.requirement("cap")["reason"] == "tested, needs proved"

    assert verify(project, "crosshair", requirement="cap").status == 0
    assert project.requirement("cap")["evidence"]["grade"] == "proved"
    assert last_payload(project)["property"] == "post: 0 <= __return__ <= LEGAL_MOST"

    project.edit("tests/test_late.py", "fee(2) == 50", "fee(3) == 75").record()
    assert standing(project, "cap") == ("met", None)

    project.edit(LATE, "daily(days), 500", "daily(days), 700")
    assert standing(project, "cap") == ("out_of_date", "out_of_date")
    assert project.record().status == 0
    assert standing(project, "cap") == ("out_of_date", "out_of_date")

    assert verify(project, "crosshair", requirement="cap").status == 1
    found = project.requirement("cap")
    assert found["state"] == "failed" and "false when calling fee(" in found["reason"]


def test_a_proof_stands_on_contracts_and_on_what_they_name(project, tmp_path):
    verify(project.write(FILES), "crosshair", requirement="cap")
    edits = {
        (LATE, "0 <= __return__ <= LEGAL_MOST", "True"): "out_of_date",
        (LATE, "post: __return__ >= 0", "post: __return__ > 0"): "out_of_date",
        (LATE, "What lateness costs.\n", "What lateness costs.\n\n    pre: days > 9"): "out_of_date",
        (LATE, "* 25", "* 30"): "out_of_date",
        ("src/fees/law.py", "600", "400"): "out_of_date",
        (LATE, "What lateness costs.", "In cents."): "met",
        (LATE, "return min(", "# At most five dollars.\n    return  min("): "met",
        (LATE, "__return__ > n", "__return__ >= n"): "met",
        (LATE, "n + 1", "n + 2"): "met",
    }
    found = {edit: project.copy(tmp_path / "copy").edit(*edit).states()["cap"] for edit in edits}
    assert found == edits


def test_a_caller_is_not_proved_on_the_word_of_a_broken_callee(project):
    """Left to itself, CrossHair confirms `fee` here, although fee(-1) is -25."""
    project.write(FILES).edit(LATE, "max(days, 0)", "days")
    assert verify(project, "crosshair", requirement="cap").status == 1
    found = project.requirement("cap")
    assert found["state"] == "open" and "when calling daily(" in found["reason"]


def test_a_method_is_proved_through_properties_and_private_helpers(project):
    source = '''
        class Meter:
            def __init__(self, used: int):
                self.used = used

            @property
            def over(self) -> int:
                """post: __return__ >= 0"""
                return self.__above(10)

            def __above(self, free: int) -> int:
                return max(self.used - free, 0)

            def bill(self) -> int:
                """post: __return__ >= 0"""
                return self.over * 3
    '''
    done = verify(project.write({"meter.py": source}), "crosshair", {"file": "meter.py", "target_symbol": "bill"})
    assert done.status == 0, done.text
    assert last_payload(project)["evidence_strength"] == "proof"


@pytest.mark.parametrize(
    ("contract", "body", "note"),
    [
        ("No contract.", "return n", "has no contract"),
        ("pre: n > 0 > n\n    post: False", "return n", "Unable to meet precondition"),
        ("pre: n > 0", "return n", "no contract about its result"),
        ("post: _ > 0", 'def g(m: int):\n        """post: _ > 0"""\n        return m\n    return g(n)', "of f.g"),
        ("post: True\n    post : _ > 0", "return n", "did not check the contract of f"),
        ("post: _ > 0", "return 1\nf = __import__('functools').wraps(f)(lambda n: 0)", "decorated or rebound"),
        ("post: n +* 2", "return n", "invalid syntax"),
        ("post: True", "open('written', 'w')", "SideEffectDetected"),
        ("post: __return__ >= 0", "return sum(1 for _ in range(n))", "Not confirmed"),
        ("post: True", "return n\nimport not_there", "not_there"),
    ],
)
def test_anything_else_is_unknown(project, contract, body, note):
    project.write({"m.py": f'def f(n: int):\n    """\n    {contract}\n    """\n    {body}\n'})
    target = {"file": "m.py", "target_symbol": "f", "per_condition_timeout": 0.5}
    assert verify(project, "crosshair", target).status == 1
    payload = last_payload(project)
    assert payload["status"] == "unknown" and "evidence_strength" not in payload
    assert note in payload["note"]


@pytest.mark.parametrize(
    ("target", "note"),
    [
        ({"file": LATE, "target_symbol": "fees"}, "fees was not found"),
        ({"file": "bindings.yaml"}, "is not a Python module"),
        ({"file": LATE, "timeout": 0.01}, "stopped after"),
    ],
)
def test_what_cannot_be_checked_is_unknown(project, target, note):
    done = verify(project.write(FILES), "crosshair", target)
    assert done.status == 1 and note in done.out


def test_a_wrapped_function_is_not_proved_by_its_body(project):
    project.write(FILES).edit(LATE, "def fee", "@in_euros\ndef fee")
    done = verify(project, "crosshair", requirement="cap")
    assert done.status == 1 and "decorated or rebound" in done.out


def test_old_bytecode_is_not_what_gets_proved(project):
    path = project.write({"m.py": 'def f(n: int):\n    """post: _ >= 0"""\n    return max(n, 0)\n'}).root / "m.py"
    os.utime(path, (1e9, 1e9))
    os.utime(py_compile.compile(path, invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP), (1e9, 1e9 + 0.2))
    project.edit("m.py", "max", "min")
    os.utime(path, (1e9, 1e9 + 0.5))
    verify(project, "crosshair", {"file": "m.py"})
    assert last_payload(project)["status"] == "refuted"


def test_without_the_extra_nothing_is_recorded(project, monkeypatch):
    monkeypatch.setattr(get_oracle("crosshair"), "version", None)
    done = verify(project.write(FILES), "crosshair", requirement="cap")
    assert done.status == 2 and "pytest-ponens[crosshair]" in done.err
    assert not (project.root / "trace.json").exists()
