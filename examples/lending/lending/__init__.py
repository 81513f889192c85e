"""The circulation rules of a small library."""
