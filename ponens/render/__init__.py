"""Renderers. They read the overview JSON and decide nothing."""
