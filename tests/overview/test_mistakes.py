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
