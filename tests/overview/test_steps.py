def test_each_unknown_has_one_step_that_names_it(library):
    library.edit("bindings.yaml", "id: renewals", "id: renewals\n    unknowns: [{id: staff}, {id: films}]").record()
    assert sorted(step["suggested"].partition(",")[0] for step in library.gate()["next"]) == [
        "Settle films",
        "Settle staff",
    ]
