"""The pytest plugin. It has no public names; docs/plugin.md lists its options."""
