"""How the cost of recording and of the gate grows with the project, as ratios from one run.

    python benchmarks/growth.py [--modules 100] [size] [day] [memory]

size    a generated project, and one ten times as large: bytes, CPU time and peak memory
day     the trace after many rounds of an edit and --ponens-refresh, beside the trace of one run
memory  peak memory of recording a part of networkx, beside plain pytest's
"""

import argparse
import random
import tempfile
from dataclasses import dataclass
from pathlib import Path

from libraries import PARTS, Copy, environment, working_copy

_MEASURED = """
import resource, subprocess, sys
status = subprocess.run([sys.executable, *sys.argv[1:]], stdout=sys.stderr).returncode
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss)
sys.exit(status)
"""
_PLAIN = ("-m", "pytest", "-q")
_RECORDED = (*_PLAIN, "-p", "pytest_ponens.plugin", "--ponens-trace=trace.json")
_MODULE = """from app import base
{imports}
SEEN = {{}}

class Thing:
    name = "m{n}"

    def label(self):
        return base.show(self)

def work(x):
    if x not in SEEN:
        SEEN[x] = x + {n} + 0
    return SEEN[x]
"""
_TESTS = """from app.m{n} import Thing, work

def test_label():
    assert Thing().label() == "m{n}"

def test_work():
    assert work(1) == {n} + 1
"""


@dataclass(frozen=True)
class Cost:
    """Of one command. Memory is in the unit of this system's `getrusage`."""

    cpu: float
    memory: float


def _cost(copy: Copy, *arguments: str) -> Cost:
    done = copy.run("-c", _MEASURED, *arguments)
    if done.returncode:
        raise SystemExit(done.stderr[-2000:])
    return Cost(*map(float, done.stdout.split()))


def _generate(root: Path, modules: int) -> Copy:
    """Every class shares an attribute's name, and each module has a cache and imports two earlier ones."""
    chance = random.Random(0)
    files = {"pytest.ini": "[pytest]\n", "app/__init__.py": "", "app/base.py": "def show(thing): return thing.name\n"}
    for n in range(modules):
        imports = "\n".join(f"import app.m{other}" for other in chance.sample(range(n // 2), min(n // 2, 2)))
        files[f"app/m{n}.py"] = _MODULE.format(n=n, imports=imports)
        files[f"tests/group{n // 50}/test_m{n}.py"] = _TESTS.format(n=n)
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")
    return Copy(root, environment())


def _size(copy: Copy) -> int:
    return (copy.root / "trace.json").stat().st_size


def size(options: argparse.Namespace) -> None:
    figures = []
    for modules in (options.modules, 10 * options.modules):
        with tempfile.TemporaryDirectory() as scratch:
            copy = _generate(Path(scratch), modules)
            recorded, gate = _cost(copy, *_RECORDED), _cost(copy, "-m", "ponens", "gate")
            figures.append((_size(copy), recorded.cpu, recorded.memory, gate.cpu, gate.memory))
    print(f"From {options.modules:,} modules to {10 * options.modules:,}, whose trace takes {figures[1][0]:,} bytes")
    names = ("bytes", "CPU to record", "memory to record", "CPU to gate", "memory to gate")
    for name, small, large in zip(names, *figures, strict=True):
        print(f"  {name:17} {large / small:5.1f}x", flush=True)


def day(options: argparse.Namespace) -> None:
    chance, largest = random.Random(0), 0
    with tempfile.TemporaryDirectory() as scratch:
        copy = _generate(Path(scratch), options.modules)
        _cost(copy, *_RECORDED)
        first = _size(copy)
        for _ in range(options.rounds):
            path = copy.root / f"app/m{chance.randrange(options.modules)}.py"
            path.write_text(path.read_text().replace(" + 0", " + 0 + 0", 1))
            _cost(copy, *_RECORDED, "--ponens-refresh")
            largest = max(largest, _size(copy))
    print(f"Over {options.rounds} edits and refreshes, the trace reaches {largest / first:.2f}x one run's size")


def memory(_options: argparse.Namespace) -> None:
    with working_copy("networkx") as copy:
        # The first run compiles the bytecode.
        _cost(copy, *_PLAIN, "--collect-only", *PARTS["networkx"])
        plain = _cost(copy, *_PLAIN, *PARTS["networkx"])
        for title in ("Recording a part of networkx", "Recording it again onto that trace"):
            recorded = _cost(copy, *_RECORDED, *PARTS["networkx"])
            peak, cpu = recorded.memory / plain.memory, recorded.cpu / plain.cpu
            ratios = f"{peak:.2f}x plain pytest's peak memory and {cpu:.2f}x its CPU"
            print(f"{title} takes {ratios}; the trace takes {_size(copy):,} bytes")


def main() -> None:
    parts = {part.__name__: part for part in (size, day, memory)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", help="default: all")
    parser.add_argument("--modules", type=int, default=100)
    parser.add_argument("--rounds", type=int, default=30)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    for name in options.parts or parts:
        parts[name](options)


if __name__ == "__main__":
    main()
