import pytest

from ponens.oracles import register_oracle, unregister_oracle

SHOP = {
    "bindings.yaml": """
        requirements:
          - id: cap
            text: A refund never exceeds the charge.
            code: [{file: shop/pay.py, symbols: [refund]}]
            conformance: {strength: attested}
    """,
    "shop/__init__.py": "",
    "shop/limits.py": """
        FLOOR = 0


        def clamp(value, most):
            return max(FLOOR, min(value, most))
    """,
    "shop/pay.py": """
        from shop.limits import clamp


        def refund(asked, charged):
            return clamp(asked, charged)


        def receipt():
            return "thanks"
    """,
}


@pytest.fixture
def shop(project):
    """One requirement, `cap`, which evidence of any strength meets."""
    return project.write(SHOP)


@pytest.fixture
def register():
    ids = set()
    yield lambda oracle: ids.add(register_oracle(oracle).id)
    for name in ids:
        unregister_oracle(name)
