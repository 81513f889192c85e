"""A small lending library with three requirements, all met."""

FILES = {
    "pytest.ini": "[pytest]\npythonpath = .\ntestpaths = tests\n",
    "bindings.yaml": """
        requirements:
          - id: late-fee
            text: A late return costs 25 cents a day, up to the cap.
            code: [{file: library/loans.py, symbols: [late_fee]}]
          - id: renewals
            text: A loan can be renewed twice.
            code: [{file: library/loans.py, symbols: [Loan.renew]}]
          - id: loan-period
            text: Books are lent for 21 days.
            tests: [tests/test_periods.py]
            code: [{file: library/loans.py, symbols: [due_in]}]
    """,
    "library/__init__.py": "",
    "library/periods.json": '{"book": 21, "film": 7}\n',
    "library/rules.py": """
        import functools
        import json
        from pathlib import Path

        DAILY_FEE = 25
        FEE_CAP = 500
        OPENING_HOUR = 9


        def at_most(value, cap):
            return min(value, cap)


        @functools.cache
        def periods():
            return json.loads(Path(__file__).with_name("periods.json").read_text())
    """,
    "library/loans.py": """
        from library.rules import DAILY_FEE, FEE_CAP, at_most, periods


        class Refused(Exception):
            pass


        class Loan:
            MOST_RENEWALS = 2

            def __init__(self):
                self.renewals = 0

            def renew(self):
                if self.renewals >= self.MOST_RENEWALS:
                    raise Refused("renewed too often")
                self.renewals += 1


        def late_fee(days):
            return at_most(max(days, 0) * DAILY_FEE, FEE_CAP)


        def due_in(kind):
            return periods()[kind]


        def shelf_mark(author):
            return author[:3].upper()
    """,
    "tests/conftest.py": """
        import pytest

        from library.loans import Loan


        @pytest.fixture
        def loan():
            return Loan()
    """,
    "tests/test_loans.py": """
        import pytest

        from library import loans

        CAP = 500


        def check_cents(actual, expected):
            assert actual == expected


        def test_shelf_mark():
            assert loans.shelf_mark("austen") == "AUS"


        @pytest.mark.ponens("late-fee")
        @pytest.mark.parametrize(("days", "cents"), [(0, 0), (1, 25), (4, 100)])
        def test_daily_fee(days, cents):
            check_cents(loans.late_fee(days), cents)


        @pytest.mark.ponens("late-fee")
        def test_fee_is_capped():
            fee = loans.late_fee(365)
            assert fee > 0
            assert fee == CAP


        @pytest.mark.ponens("renewals")
        class TestRenewals:
            def test_third_renewal_is_refused(self, loan):
                loan.renew()
                loan.renew()
                with pytest.raises(loans.Refused):
                    loan.renew()
    """,
    "tests/test_periods.py": """
        from library.loans import due_in


        def test_books():
            assert due_in("book") == 21
    """,
}

ALL_MET = {"late-fee": "met", "renewals": "met", "loan-period": "met"}
UNCAPPED = ("library/rules.py", "min(value, cap)", "value")
"""A bug that only test_fee_is_capped notices."""
