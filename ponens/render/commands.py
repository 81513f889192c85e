"""Fitting a suggested command to the files that the reader named."""

import re
import shlex
from collections.abc import Sequence
from os import PathLike

import msgspec

from ponens.overview.words import RECORD

_RECORD = re.compile(re.escape(RECORD) + r"(?!\S)")
_READS_MANY = re.compile(r"ponens (?:gate|report|explain (?:'[^']*'|\"'\"|[^\s'])+)(?=$| --(?:all|json)$)")
_READS_ONE = re.compile(
    r"(ponens (?:trace (requirements|overview|check)(?=$| --)|verify(?= --)|protect(?= trace\.json )))(?: trace\.json)?"
)


class Given(msgspec.Struct, frozen=True):
    """Remedies are worded for the defaults. Typed as they are, they would miss a trace or a file kept elsewhere."""

    traces: Sequence[str | PathLike[str]] = ()
    file: str | PathLike[str] | None = None
    cwd: str | PathLike[str] | None = None

    def fit(self, command: str) -> str:
        """New evidence goes to the first trace."""
        traces = [] if list(map(str, self.traces)) == ["trace.json"] else list(map(str, self.traces))
        options = [f"--{name}={path}" for name, path in (("file", self.file), ("cwd", self.cwd)) if path]
        if found := _RECORD.match(command):
            file = [f"--ponens-file={self.file}"] if self.file else []
            start, words = ("pytest", [f"--ponens-trace={traces[0]}", *file]) if traces else (RECORD, file)
        elif found := _READS_MANY.match(command):
            start, words = found[0], [*traces, *options]
        elif found := _READS_ONE.match(command):
            start = found[1] if traces else found[0]
            words = traces[:1] if found[2] == "check" or " --file " in command else [*traces[:1], *options]
        else:
            return command
        return " ".join([start, *map(shlex.quote, words)]) + command[found.end() :]


DEFAULTS = Given()
