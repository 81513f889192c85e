"""Whether every child that a test started has reported."""

import os
import shlex
from collections import defaultdict
from pathlib import PureWindowsPath

from ponens import shell
from pytest_ponens.child import FORK, INTERPRETER, WORKER
from pytest_ponens.journal import Activity, Command
from pytest_ponens.observe.children import SUBPROCESS

_SHELLS = ("sh", "bash", "dash", "zsh")
_MORE_THAN_ONE_COMMAND = frozenset(";&|()`$\n")
_TASKS = ((WORKER,), (INTERPRETER,))


def has_tasks(activity: Activity) -> bool:
    """Whether it gave work to a child that may have been started earlier, such as a pool's worker."""
    return any(command in _TASKS for command in activity.started.values())


def _without_shell(command: Command) -> Command:
    """The one program that a shell is asked to run."""
    if len(command) != 3 or os.path.basename(command[0]) not in _SHELLS or command[1] != "-c":
        return command
    if shell.WINDOWS:
        # Every command is one line there. Operators stay among its words, and then it matches no report.
        return tuple(shell.windows_arguments(command[2])) or command
    try:
        words = list(shlex.shlex(command[2], posix=True, punctuation_chars=True))
        split = tuple(shlex.split(command[2]))
    except ValueError:
        return command
    is_compound = any(word and _MORE_THAN_ONE_COMMAND.issuperset(word) for word in words)
    if is_compound or not split or "\n" in command[2].strip() or "`" in command[2]:
        return command
    return split


def _name_of(program: str) -> str:
    if shell.WINDOWS:
        return PureWindowsPath(program).name.lower().removesuffix(".exe")
    return os.path.basename(program)


def _is_run_of(command: Command, reported: Command) -> bool:
    """A script's own interpreter comes in front of the command."""
    program = len(reported) - len(command)
    if program < 0 or reported[program + 1 :] != command[1:]:
        return False
    return _name_of(reported[program]) == _name_of(command[0])


def _all_reported(started: dict[str, Command], followed: dict[str, Command]) -> bool:
    reports: dict[Command, list[Command]] = defaultdict(list)
    for reported in followed.values():
        reports[reported[-1:]].append(reported)
    for command in map(_without_shell, started.values()):
        if command in _TASKS:
            # One report answers for any number of tasks.
            if not reports[command]:
                return False
            continue
        alike = reports[command[-1:]]
        if len(command) == 1 and command != (FORK,):
            alike = next((some for some in reports.values() if any(_is_run_of(command, one) for one in some)), [])
        match = next((one for one in alike if _is_run_of(command, one)), None)
        if match is None:
            return False
        alike.remove(match)
    return True


def settle(activity: Activity, teardown: Activity | None = None) -> None:
    """Mark the activity as blind if a child did not report. One may report only during the teardown."""
    started, followed = activity.started, activity.followed
    if teardown:
        started, followed = started | teardown.started, followed | teardown.followed
    if started and not _all_reported(started, followed):
        activity.blind = activity.blind or SUBPROCESS
