import pytest
from lending.fees import late_fee


@pytest.mark.ponens("grace-period")
@pytest.mark.parametrize(("days_late", "cents"), [(0, 0), (2, 0), (3, 75), (10, 250)])
def test_fee_starts_after_the_grace_period(days_late, cents):
    assert late_fee(days_late, price=2000) == cents


@pytest.mark.ponens("fee-cap")
def test_fee_stops_at_the_price():
    assert late_fee(365, price=2000) == 2000
