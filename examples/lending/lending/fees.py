"""What a late return costs, in cents."""

GRACE_DAYS = 2
DAILY_FEE = 25


def days_charged(days_late: int) -> int:
    """Nothing is charged within the grace period. After it, every late day counts."""
    return days_late if days_late > GRACE_DAYS else 0


def late_fee(days_late: int, price: int) -> int:
    """The fee for an item that would cost `price` to replace.

    pre: price >= 0
    post: 0 <= __return__ <= price
    """
    return min(days_charged(days_late) * DAILY_FEE, price)
