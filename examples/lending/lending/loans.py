"""Loans and their renewal."""

from dataclasses import dataclass
from datetime import date, timedelta

LOAN_PERIOD = timedelta(days=21)
MOST_RENEWALS = 2


class Refused(Exception):
    pass


@dataclass
class Loan:
    title: str
    due: date
    renewals: int = 0
    reserved: bool = False

    def renew(self) -> None:
        if self.reserved:
            raise Refused(f"{self.title} is reserved by another reader")
        if self.renewals >= MOST_RENEWALS:
            raise Refused(f"{self.title} has been renewed too often")
        self.renewals += 1
        self.due += LOAN_PERIOD


def lend(title: str, today: date) -> Loan:
    return Loan(title, due=today + LOAN_PERIOD)
