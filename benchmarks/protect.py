"""What `ponens protect` finds in itsdangerous's TimestampSigner.unsign, and what that costs beside its test suite.

python benchmarks/protect.py
"""

import json
import os
import platform
import sys
import time
from collections.abc import Callable
from subprocess import CompletedProcess

from libraries import VERSIONS, working_copy

BINDINGS = """\
requirements:
  - id: expiry
    text: A signature older than max_age is refused.
    tests: [tests]
    code: [{file: src/itsdangerous/timed.py, symbols: [TimestampSigner.unsign]}]
"""


def _timed(command: Callable[[], CompletedProcess[str]]) -> tuple[CompletedProcess[str], float, float]:
    start, before = time.perf_counter(), os.times()
    done = command()
    after = os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return done, time.perf_counter() - start, cpu


def main() -> None:
    with working_copy("itsdangerous") as library:
        (library.root / "bindings.yaml").write_text(BINDINGS)
        library.record().check_returncode()
        _, plain_wall, plain_cpu = _timed(library.pytest)
        variables = {"PYTEST_PLUGINS": "pytest_ponens.plugin"}
        done, wall, cpu = _timed(lambda: library.run("-m", "ponens", "protect", "--json", env=variables))
    if done.returncode != 1:
        sys.exit(done.stdout + done.stderr)
    [symbol] = json.loads(done.stdout)["symbols"]
    print(f"itsdangerous {VERSIONS['itsdangerous']}, Python {platform.python_version()}: {symbol['reason']}")
    for survivor in symbol["survivors"]:
        print(f"  line {survivor['line']}: `{survivor['before']}` can become `{survivor['after']}`")
    print(f"pytest   {plain_wall:5.1f} s wall {plain_cpu:5.1f} s CPU")
    print(f"protect  {wall:5.1f} s wall {cpu:5.1f} s CPU, {cpu / plain_cpu:.0f} times pytest's CPU")


if __name__ == "__main__":
    main()
