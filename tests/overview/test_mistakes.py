"""A slip in the requirements file, or a partial run, is named for what it is."""


def advice(project, name):
    return next(step["suggested"] for step in project.gate()["next"] if step["requirement"] == name)


def test_a_misspelt_code_file_or_symbol_is_not_blamed_on_the_tests(library):
    library.edit("bindings.yaml", "library/loans.py, symbols: [due_in]", "library/laons.py")
    library.edit("bindings.yaml", "library/loans.py, symbols: [late_fee]", "library/laons.py, symbols: [late_fee]")
    library.edit("bindings.yaml", "Loan.renew", "Loan.rnew").record()
    for name in ("loan-period", "late-fee"):
        assert library.requirement(name)["reason"] == "library/laons.py matches no file"
    assert "perhaps to Loan.renew;" in advice(library, "renewals")


def test_a_shard_does_not_blame_the_selectors_of_the_others(library):
    library.record("tests/test_loans.py")
    assert library.states()["loan-period"] == "open"
    assert advice(library, "loan-period").startswith("Merge the other shards")


def test_a_model_or_an_input_that_matches_no_file_is_not_met(library):
    library.edit("bindings.yaml", "id: late-fee", "id: late-fee\n    entry: file:library/peroids.json")
    library.edit("bindings.yaml", "id: renewals", "id: renewals\n    files: [library/*.sql]")
    library.edit("bindings.yaml", "id: loan-period", "id: loan-period\n    files: [library/*.json]").record()
    assert {one["id"]: one["reason"] for one in library.gate()["requirements"]} == {
        "late-fee": "library/peroids.json matches no file",
        "renewals": "library/*.sql matches no file",
        "loan-period": None,
    }


def test_a_file_named_yml_is_not_passed_over(recorded):
    (recorded.root / "bindings.yaml").rename(recorded.root / "bindings.yml")
    for done, status in ((recorded.record(), 4), (recorded.ponens("gate"), 2)):
        assert (done.status, "Rename it to bindings.yaml" in done.text) == (status, True)
    assert recorded.ponens("init").status == 0
