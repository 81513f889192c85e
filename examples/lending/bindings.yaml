requirements:
  # Tests are bound by a marker, @pytest.mark.ponens("grace-period") ...
  - id: grace-period
    text: A return is free for two days, then costs 25 cents for each late day.
    code: [{file: lending/fees.py, symbols: [days_charged, late_fee]}]

  # ... or from here, without touching them.
  - id: renewals
    text: A loan can be renewed twice, unless the book is reserved.
    code: [{file: lending/loans.py, symbols: [Loan.renew]}]
    tests: [tests/test_loans.py]

  # Tests are not enough for this one. CrossHair proves the contract in the docstring of late_fee.
  - id: fee-cap
    text: A fee is never negative and never exceeds the item's price.
    code: [{file: lending/fees.py, symbols: [late_fee]}]
    conformance: {strength: proof}

  # No test can judge this one. It is signed off in signoffs.json, until the notice changes.
  - id: overdue-notice
    text: The overdue notice is courteous and states the fee.
    files: [notices/overdue.txt]
    conformance: {strength: attested}
