"""How the gate reads what `ponens protect` recorded."""

FILES = {
    "pytest.ini": "[pytest]\npythonpath = .\n",
    "bindings.yaml": """
        requirements:
          - {id: a, text: Adults only., tests: [tests], code: [{file: door.py, symbols: [admits]}],
             protected: true, allow_skips: true}
    """,
    "door.py": """
        def admits(member, age):
            if age < 0:  # pragma: no mutate
                raise ValueError  # pragma: no mutate
            return member
    """,
    "tests/test_door.py": """
        import os

        import pytest

        from door import admits


        def test_runs():
            admits(True, 30)


        @pytest.mark.skipif("SKIP" in os.environ, reason="off")
        def test_notices():
            assert admits(True, 30) is True
            assert admits(False, 30) is False
    """,
}


def test_a_pragma_is_a_gap_and_skipping_the_test_that_noticed_ends_the_protection(project):
    project.write(FILES).record()
    assert project.ponens("protect").status == 0
    report = project.gate()
    assert report["verdict"]["state"] == "pass"
    assert [gap["id"] for gap in report["gaps"]] == ["a:exempt:door.py:admits"]

    project.record(env={"SKIP": "1"})
    found = project.requirement("a")
    assert (found["state"], found["reason_code"]) == ("out_of_date", "not_protected")
    assert "test_notices no longer passes" in found["reason"]
