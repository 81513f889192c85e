"""Saved regressions and mutation checks. Both run pytest in a throw-away copy of the project."""
