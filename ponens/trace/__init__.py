"""The record: load, save, append, validate, merge."""

from ponens.trace.append import next_action_id
from ponens.trace.storage import create_empty_trace, load_trace, save_trace, update_trace
from ponens.trace.validate import validate_trace

__all__ = ["create_empty_trace", "load_trace", "next_action_id", "save_trace", "update_trace", "validate_trace"]
