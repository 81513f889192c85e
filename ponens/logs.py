"""Saying what is being done, for `ponens -v` and PONENS_DEBUG. Every module logs below the logger `ponens`."""

import logging
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ponens.redaction import Redactor

VARIABLE = "PONENS_DEBUG"

Progress = Callable[[str], None]
"""Hears of the slow steps, which the user is told about even without the log."""
QUIET_SECONDS = 3
"""How long a step may take before it is a slow one."""

_LONGEST = 4000


def _redact(record: logging.LogRecord) -> bool:
    record.msg, record.args = Redactor(os.environ).message(record.getMessage(), _LONGEST), None
    return True


def logger(name: str) -> logging.Logger:
    """A logger whose records are single redacted lines, whichever handler they come to."""
    found = logging.getLogger(name)
    found.addFilter(_redact)
    return found


_log = logger("ponens")


class _StandardError(logging.Handler):
    """Writes to whatever is standard error at the time."""

    def emit(self, record: logging.LogRecord) -> None:
        # Nothing in it may pass for a workflow command.
        printable = "".join(letter for letter in record.getMessage() if letter.isprintable())
        print(f"ponens: debug: {printable.replace('##[', '## [')}", file=sys.stderr, flush=True)


_HANDLER = _StandardError()


def enable() -> None:
    _log.addHandler(_HANDLER)
    _log.setLevel(logging.DEBUG)
    # Under pytest, the root logger belongs to the tests.
    _log.propagate = False


def disable() -> None:
    if _HANDLER in _log.handlers:
        _log.removeHandler(_HANDLER)
        _log.setLevel(logging.NOTSET)
        _log.propagate = True


def enable_if_asked() -> None:
    if os.environ.get(VARIABLE, "").strip().lower() not in ("", "0", "false", "no"):
        enable()


@contextmanager
def step(what: str) -> Iterator[None]:
    """Log a step as it starts, so that a hang shows where it is, and its duration as it ends."""
    _log.debug("%s", what)
    started = time.monotonic()
    try:
        yield
    finally:
        _log.debug("%s: took %.2f s", what, time.monotonic() - started)
