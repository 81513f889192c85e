"""Python source: symbols, digests of meaning, and what a definition depends on."""
