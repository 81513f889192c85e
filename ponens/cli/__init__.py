"""The `ponens` command: the only place that prints or exits."""

from ponens.cli.root import main

__all__ = ["main"]
