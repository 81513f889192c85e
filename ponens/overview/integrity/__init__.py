"""What a head trace has lost, compared with its base."""

from collections.abc import Sequence
from datetime import UTC, datetime

from ponens.bindings.model import Requirement
from ponens.overview.build import build_overview
from ponens.overview.evidence import recorded_requirements
from ponens.overview.facts import Facts
from ponens.overview.integrity.records import record_losses
from ponens.overview.view import Loss, State
from ponens.trace.model import Trace

__all__ = ["find_losses", "states_as_recorded"]


def find_losses(base: Trace, head: Trace, stated: Sequence[Requirement] | None = None) -> list[Loss]:
    """`stated` are the head's requirements as its file has them now; without it, as its trace has them."""
    before = recorded_requirements(base)
    return list(record_losses(base, head, before))


def states_as_recorded(trace: Trace) -> dict[str, State]:
    """Where a trace's requirements stood on its own revision, taking its evidence as fresh."""
    packages = dict(stamp.package for _, stamp in trace.current if stamp.package)
    facts = Facts(datetime.now(UTC), packages=packages)
    overview = build_overview(trace, list(recorded_requirements(trace).values()), facts)
    return {requirement["id"]: requirement["state"] for requirement in overview["requirements"]}
