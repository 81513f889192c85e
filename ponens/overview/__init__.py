"""Judgement, with no I/O: rows, goals, gaps, next steps, integrity, policies and the gate."""
