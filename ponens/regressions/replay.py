"""Running regression tests with the plugin, and reading from the trace what became of them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ponens.bindings.regressions import (
    MANIFEST,
    PREFIX,
    Binding,
    Card,
    Regression,
    Replays,
    Revisions,
    Symbol,
    Witness,
    encode_manifest,
)
from ponens.overview.cases import Seen
from ponens.regressions.sandbox import Sandbox
from ponens.trace.model import Trace
from ponens.trace.storage import open_or_create
from ponens.trace.store import Case, Run, Test
from ponens.workspace.saved import own_regressions

TIME_LIMIT = 600
_NO_CARD = Card("exploratory", "", (), Witness((), ""), (), Replays(0, 0, 0, ""), Revisions("", None, False), (), "")
_IMPORT_FAILURE = re.compile(
    r"(ImportError|ModuleNotFoundError)\b"
    r"|AttributeError: (partially initialized )?module '[^']*' has no attribute"
    r"|AttributeError: <module .* (has no|does not have the) attribute"
)


@dataclass(frozen=True)
class Wanted:
    """A test to replay, and the symbols to watch for."""

    test: str
    symbols: tuple[Symbol, ...] = ()


@dataclass(frozen=True)
class Replayed:
    trace: Trace
    seen: list[Seen]
    """The test's cases. There are none if the run went wrong."""
    trouble: str
    """Why there may be none."""
    output: tuple[str, ...]

    @property
    def cases(self) -> list[Case]:
        return [seen.case for seen in self.seen]

    @property
    def failures(self) -> list[Seen]:
        """The cases in which the test itself ran and failed."""
        return [seen for seen in self.seen if seen.case.outcome == "failed" and not _never_started(seen.case)]

    @property
    def fault(self) -> str | None:
        """What shows neither that the defect is there nor that it is not."""
        for seen in self.seen:
            if why := _never_started(seen.case):
                return f"{seen.case.id} {why}: {seen.case.message}"
            if seen.case.outcome not in ("passed", "failed"):
                return seen.says()
            if seen.case.outcome == "passed" and seen.case.attempts > 1:
                return f"{seen.case.id} passed only on retry"
        return None if self.seen else self.trouble


def _never_started(case: Case) -> str | None:
    message = (case.message or "") if case.outcome == "failed" else ""
    if message.startswith("error at setup"):
        return "could not be set up"
    return "failed to import" if _IMPORT_FAILURE.match(message) else None


def _cases(trace: Trace, requirement: str) -> list[Seen]:
    store = trace.store
    stamp = next((stamp for _, stamp in trace.current if stamp.requirement == requirement), None)
    cases = store.cases(stamp) if stamp else []
    return [Seen(case, store.get(case.test, Test), store.get(case.run, Run), None) for case in cases]


def replay(sandbox: Sandbox, file: str | None, wanted: Sequence[Wanted], seconds: float) -> list[Replayed]:
    """One pytest run for all of `wanted`. `file` is the project's requirements file, which its markers need."""
    # The plugin binds whatever the copy's manifest lists. The saved records stay, since markers may name them.
    drafts = [
        Regression(f"ponens.replay.{number}", one.test, one.test, one.symbols, Binding({}, (), ()), _NO_CARD)
        for number, one in enumerate(wanted)
    ]
    sandbox.write(MANIFEST, encode_manifest([*own_regressions(sandbox.original), *drafts]))
    path = sandbox.scratch / "trace.json"
    path.unlink(missing_ok=True)
    options = [f"--ponens-trace={path}", "--override-ini=ponens_messages=true", "--maxfail=0"]
    options += [f"--ponens-file={_at_root(sandbox, file)}"] if file else [f"--rootdir={sandbox.root}"]
    done = sandbox.pytest(
        [*options, "--continue-on-collection-errors", *dict.fromkeys(f"./{one.test}" for one in wanted)], seconds
    )
    trace = open_or_create(path)
    if done.status is None:
        trouble = f"it did not finish in {seconds:g} seconds"
    else:
        errors = (line for line in reversed(done.output) if line.startswith(("E  ", "ERROR: ", "ponens: ")))
        said = min(errors, key=lambda line: line.startswith("ERROR"), default="").removeprefix("E  ").strip()
        trouble = f"pytest exited {done.status} without running it" + (f": {said}" if said else "")
    return [Replayed(trace, _cases(trace, PREFIX + draft.id), trouble, done.output) for draft in drafts]


def _at_root(sandbox: Sandbox, file: str) -> str:
    """The plugin takes the folder of the requirements file for the project root."""
    if "/" not in file:
        return str(sandbox.root / file)
    sandbox.write(".ponens-bindings.yaml", (sandbox.original.root / file).read_bytes())
    return str(sandbox.root / ".ponens-bindings.yaml")
