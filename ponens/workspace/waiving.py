"""Upkeep of the folder of waivers."""

from pathlib import Path

from ponens.bindings.waivers import read_waivers
from ponens.errors import PonensError
from ponens.overview.gate import Comparison


def prune_waivers(root: Path, comparison: Comparison) -> list[str]:
    """Delete those that the comparison has read and that cover none of its losses. Returns their paths."""
    losses = {loss.get("fingerprint") for loss in comparison.losses}
    used = {waiver.file for waiver in comparison.waivers if not waiver.fingerprints.isdisjoint(losses)}
    unused = [waiver.file for waiver in read_waivers(root) if waiver.file not in used]
    for name in unused:
        try:
            (root / name).unlink()
        except OSError as error:
            raise PonensError(f"{name}: cannot be deleted: {error.strerror}", "Check its permissions.") from None
    return unused
