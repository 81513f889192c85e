"""What recording costs, as ratios from one run, and whether it changes what pytest reports.

    python benchmarks/plugin.py [--repeats 5] [--largest 20000] [--beside CHECKOUT] [speed] [growth] [inert] [same]

speed   Jinja's suite with every test bound, beside plain pytest, pytest-testmon and observation alone,
        and with --beside, another checkout of this project
growth  time and trace size on generated suites of growing size
inert   what the plugin adds to a run that does not ask for it
same    outcomes, exit status and pytest-cov's figures on real libraries, with and without recording

Run it under each Python of interest. Times are the least of the repeats, which are interleaved.
"""

import argparse
import json
import os
import platform
import re
import shutil
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from subprocess import CompletedProcess
from typing import NamedTuple

from libraries import LEFT_OUT, VERSIONS, Copy, environment, working_copy

Command = Callable[[], CompletedProcess[str]]
TESTS_PER_FILE = 100
(_LEFT_OUT,) = LEFT_OUT["jinja2"]


class Cost(NamedTuple):
    wall: float
    cpu: float


def _cost(command: Command) -> Cost:
    start, before = time.perf_counter(), os.times()
    done = command()
    wall, after = time.perf_counter() - start, os.times()
    if done.returncode:
        sys.exit(f"{done.args} exited {done.returncode}:\n{done.stdout}{done.stderr}")
    return Cost(wall, after.children_user + after.children_system - before.children_user - before.children_system)


def _least(commands: Mapping[str, Command], repeats: int, prepare: Callable[[], None]) -> dict[str, Cost]:
    costs: dict[str, list[Cost]] = {name: [] for name in commands}
    for _ in range(repeats):
        for name, command in commands.items():
            prepare()
            costs[name].append(_cost(command))
    return {name: Cost(*map(min, zip(*listed, strict=True))) for name, listed in costs.items()}


def _forget(copy: Copy, *, caches: bool) -> None:
    """Remove what earlier runs recorded, so that every test runs and is recorded anew."""
    for path in (*copy.root.glob(".testmondata*"), *copy.root.glob("trace.json")):
        path.unlink()
    for folder in (*copy.root.rglob("__pycache__"), *copy.root.glob(".pytest_cache")) if caches else ():
        shutil.rmtree(folder)


def speed(options: argparse.Namespace) -> None:
    with working_copy("jinja2") as copy:
        shutil.copy(Path(__file__).with_name("sensor_only.py"), copy.root)
        commands: dict[str, Command] = {
            "plain pytest": lambda: copy.pytest(_LEFT_OUT),
            "pytest-testmon": lambda: copy.pytest(_LEFT_OUT, "-p", "testmon.pytest_testmon", "--testmon"),
            "pytest-ponens": lambda: copy.record(_LEFT_OUT),
            "observing alone": lambda: copy.pytest(_LEFT_OUT, "-p", "sensor_only"),
        }
        if options.beside:
            path = os.pathsep.join(map(str, (copy.root / "src", options.beside.resolve())))
            # The two would overwrite each other's outlines in one cache.
            apart = ("-o", "cache_dir=.pytest_cache/beside")
            commands["other checkout"] = lambda: copy.record(_LEFT_OUT, *apart, env={"PYTHONPATH": path})
        passed = re.findall(r"(\d+) passed", copy.record(_LEFT_OUT).stdout)[-1]
        size = (copy.root / "trace.json").stat().st_size
        print(f"Jinja {VERSIONS['jinja2']}, {passed} tests; the trace takes {size / int(passed):,.0f} bytes per test")
        for title, caches in (("with bytecode and .pytest_cache", False), ("in a fresh checkout", True)):
            costs = _least(commands, options.repeats, lambda caches=caches: _forget(copy, caches=caches))
            plain = costs["plain pytest"]
            print(f"  {title}")
            for name, cost in costs.items():
                ratios = f"{cost.wall / plain.wall:.2f}x elapsed, {cost.cpu / plain.cpu:.2f}x CPU"
                print(f"    {name:15} {cost.wall:6.2f} s  {ratios}", flush=True)


def _generate(root: Path, tests: int) -> None:
    """A package that grows with its suite: a module for each test file, and a function for every ten tests."""
    files = {
        "pytest.ini": "[pytest]\n",
        "src/made/__init__.py": "",
        "src/made/base.py": "def add(a, b): return a + b\n",
    }
    for module in range(max(tests // TESTS_PER_FILE, 1)):
        functions = (f"def f{n}(x):\n    return add(x, {n}) * STEP\n" for n in range(TESTS_PER_FILE // 10))
        files[f"src/made/m{module}.py"] = "from made.base import add\nSTEP = 2\n" + "".join(functions)
        cases = (
            f"def test_{n}():\n    assert m{module}.f{n // 10}({n}) == {(n + n // 10) * 2}\n"
            for n in range(min(tests, TESTS_PER_FILE))
        )
        files[f"tests/test_m{module}.py"] = f"from made import m{module}\n" + "".join(cases)
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")


def growth(options: argparse.Namespace) -> None:
    print("Generated suites of trivial tests, in a fresh checkout\n   tests  added CPU per test  bytes per test  ratio")
    for tests in (options.largest // 16, options.largest // 4, options.largest):
        with tempfile.TemporaryDirectory() as scratch:
            copy = Copy(Path(scratch), environment())
            _generate(copy.root, tests)
            commands: dict[str, Command] = {"plain": copy.pytest, "recorded": copy.record}
            plain, recorded = _least(commands, 1, lambda copy=copy: _forget(copy, caches=True)).values()
            size = (copy.root / "trace.json").stat().st_size
        added = 1000 * (recorded.cpu - plain.cpu) / tests
        print(f"{tests:8,} {added:16.2f} ms {size / tests:15,.0f} {recorded.cpu / plain.cpu:5.2f}x", flush=True)


# A whole run varies by more than the difference, so this times the parts that differ, in one process.
_INERT = """
import time, pytest
from _pytest.config import get_config
config = get_config([])
config.parse(["--noconftest"])
start = time.perf_counter()
config.pluginmanager.import_plugin("pytest_ponens.plugin")
config._parser.parse_known_args([], namespace=config.option)
config.pluginmanager.get_plugin("pytest_ponens.plugin").pytest_configure(config)
print(time.perf_counter() - start)
"""


def inert(options: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        copy = Copy(Path(scratch), environment())
        least = min(float(copy.run("-c", _INERT).stdout) for _ in range(options.repeats + 1))
    print(f"Without its options, importing and configuring the plugin takes {least * 1000:.1f} ms")


def _reported(copy: Copy, run: Callable[..., CompletedProcess[str]]) -> Counter[str]:
    """The exit status, each outcome, each file's coverage figures, and each line and branch that was covered."""
    done = run("-p", "pytest_cov", "--cov=src", "--cov-branch", "--cov-report=json:coverage.json", "-rA", "--tb=no")
    outcomes = re.findall(r"^(?:PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS) .*", done.stdout, re.M)
    files = json.loads((copy.root / "coverage.json").read_bytes())["files"]
    covered = (
        f"covers {name}:{place}"
        for name, found in files.items()
        for place in (*found["executed_lines"], *found["executed_branches"])
    )
    figures = (f"figures of {name}: {found['summary']}" for name, found in files.items())
    return Counter((f"exits {done.returncode}", *outcomes, *figures, *covered))


def same(_options: argparse.Namespace) -> None:
    failed = False
    for name in ("itsdangerous", "jinja2", "click"):
        with working_copy(name) as copy:
            plain, recorded = _reported(copy, copy.pytest), _reported(copy, copy.record)
            gate = copy.ponens("gate").returncode
        print(f"{name}: {'agrees' if plain == recorded else 'DIFFERS'}; the gate exits {gate}")
        for run, only in (("plain", plain - recorded), ("recorded", recorded - plain)):
            for fact in sorted(only):
                print(f"  only the {run} run: {fact}")
        failed |= bool(gate) or plain != recorded
    if failed:
        sys.exit(1)


def main() -> None:
    parts = {part.__name__: part for part in (speed, growth, inert, same)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", help="default: all")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--largest", type=int, default=20_000)
    parser.add_argument("--beside", type=Path, metavar="CHECKOUT")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores")
    for name in options.parts or parts:
        parts[name](options)


if __name__ == "__main__":
    main()
