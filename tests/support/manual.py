"""Following a page of the manual in a project, as a reader would."""

import re
import shlex
import sys
from pathlib import Path

TOP = Path(__file__).parents[2]
_BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
_FILE = re.compile(r"`([\w/]+\.\w+)`:\s*\Z")


def _type(project, session):
    """Each command must print the lines that are shown below it."""
    for entry in session.split("$ ")[1:]:
        command, *shown = entry.splitlines()
        program, *arguments = shlex.split(command)
        done = project.ponens(*arguments) if program == "ponens" else project.run(program, *arguments)
        assert shown or done.status == 0 or program == "pytest", f"{command}\n{done.text}"
        assert done.status in (0, 1, 3), f"{command}\n{done.text}"
        for line in shown:
            assert line in done.text, f"{command}\n{done.text}"


def follow(project, page):
    """A block after "`name`:" is that file, or a diff to it. Others are typed or run. Returns how many there were."""
    text, end, blocks = (TOP / page).read_text(encoding="utf-8"), 0, 0
    for found in _BLOCK.finditer(text):
        (language, body), named = found.groups(), _FILE.search(text[end : found.start()])
        end = found.end()
        if language in ("sh", "yaml") and not named:
            continue  # A recipe for another machine.
        blocks += 1
        if language == "console":
            _type(project, body)
        elif language == "diff":
            sides = ("\n".join(line[1:] for line in body.splitlines() if line[0] == sign) for sign in "-+")
            project.edit(named[1], *sides)
        elif named:
            project.write({named[1]: body})
        else:
            done = project.run(sys.executable, "-c", body)
            assert done.status == 0, done.text
    return blocks
