from datetime import date

import pytest
from lending.loans import Refused, lend


@pytest.fixture
def loan():
    return lend("Persuasion", today=date(2024, 3, 1))


def test_renewal_adds_three_weeks(loan):
    loan.renew()
    assert loan.due == date(2024, 4, 12)


def test_third_renewal_is_refused(loan):
    loan.renew()
    loan.renew()
    with pytest.raises(Refused, match="too often"):
        loan.renew()


def test_reserved_book_is_not_renewed(loan):
    loan.reserved = True
    with pytest.raises(Refused, match="reserved"):
        loan.renew()
