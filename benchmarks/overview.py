"""How `ponens trace overview --json` compares with merely loading its two files, and with the reference.

    python benchmarks/overview.py
    REFERENCE_PONENS=/path/to/other/env/bin/ponens python benchmarks/overview.py

The reference is PyPI's `ponens`, installed in an environment of its own. Every figure is a ratio of two whole
processes from this run, each the best of several. Exits 1 if a target is missed. Needs `os.wait4`, so not Windows.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

MOST_TIME, MOST_MEMORY, LEAST_SPEEDUP = 3, 2, 100
REFERENCE_SIZE = 70
RUNS = 3
PER_FILE = 10
STORIES = ("met", "failed", "met", "too weak", "fixed", "model changed", "assumed", "unread", "met", "assumed")
STATES = {"failed": "failed", "too weak": "open", "unread": "open", "model changed": "out_of_date"}
OVERVIEW = ("trace", "overview", "trace.json", "--file", "bindings.yaml", "--json")
LOAD = "import json, yaml; both = json.load(open('trace.json')), yaml.load(open('bindings.yaml'), yaml.CSafeLoader)"


class Rule(NamedTuple):
    """One requirement, on two functions."""

    number: int

    @property
    def id(self):
        return f"tariff-{self.number:05}"

    @property
    def story(self):
        return STORIES[self.number % len(STORIES)]

    @property
    def module(self):
        return f"tariffs_{self.number // PER_FILE:04}"

    @property
    def symbols(self):
        return f"quote_{self.number:05}", f"settle_{self.number:05}"

    @property
    def reference(self):
        return f"ref:gallery:freight/{self.id}@2"

    def stated(self, strength="tests"):
        return (
            f"  - id: {self.id}\n    entry: gallery:freight/{self.id}\n    version: '2'\n"
            f"    conformance: {{kind: refinement, strength: {strength}}}\n"
            f"    code:\n      - file: {self.module}.py\n        symbols: [{', '.join(self.symbols)}]\n"
        )


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def write_code(folder, rules):
    for rule in rules:
        for symbol in rule.symbols:
            append(folder / f"{rule.module}.py", f"def {symbol}(kilos: int) -> int:\n    return max(kilos, 1)\n\n\n")


def result(rule, symbol, source, is_last):
    fails = rule.story == ("failed" if is_last else "fixed")
    return {
        "status": "failed" if fails else "passed",
        "reference_artifact_id": rule.reference,
        "reference_version": "2",
        "reference_checksum": f"sha256:{rule.number:064x}",
        "target_artifact_id": source,
        "target_symbol": symbol,
        "entry_symbol": symbol,
        "oracle": {"id": "tariff-check", "oracle_type": "tester", "evidence_strength": "tests"},
        "fingerprint": {"subject_checksum": f"sha256:{rule.number:064d}", "subject_ref": symbol},
    } | ({"counterexample": "kilos = 0"} if fails else {})


def another_writer(folder, size):
    """Three results for each function, each from an action of its own. Returns how many are in each state."""
    rules = [Rule(number) for number in range(size)]
    write_code(folder, rules)
    stated = (rule.stated("proof" if rule.story == "too weak" else "tests") for rule in rules)
    (folder / "bindings.yaml").write_text("bindings:\n" + "".join(stated))
    actions, artifacts, models, goals = [], [], [], []

    def add(action, kind, parents, payload):
        step = len(actions) + 1
        actions.append({"id": step, "type": action, "rationale": kind, "inputs": parents, "outputs": [f"a{step}"]})
        placed = {"producer_action_id": step, "derived_from": parents}
        artifacts.append({"artifact_id": f"a{step}", "artifact_type": kind, **placed, "payload": payload})
        return f"a{step}"

    sources = {
        rule.module: add("ReadFile", "SourceCode", [], {"path": f"{rule.module}.py"}) for rule in rules[::PER_FILE]
    }
    for is_last in (False, False, True):
        for rule in rules:
            source = sources[rule.module]
            for symbol in rule.symbols:
                name = add("Test", "ConformanceResult", [source], result(rule, symbol, source, is_last))
            if is_last and rule.story == "assumed":
                gap = {"kind": "assumption", "statement": "Weights are whole kilos.", "related_artifact_ids": [name]}
                add("Analyze", "Residual", [name], gap)
    for rule in rules:
        checksum = "sha256:revised" if rule.story == "model changed" else f"sha256:{rule.number:064x}"
        model = {"checksum": checksum, "findings": ["Is the pallet weighed too?"] if rule.story == "unread" else []}
        models.append({"reference_artifact_id": rule.reference, "version": "2", "payload": model})
        wanted = {"evidence": {"artifact": "ConformanceResult"}, "reference": rule.reference}
        items = [{"id": f"binding:{rule.id}:{one}", "component": {"function": one}, **wanted} for one in rule.symbols]
        goals.append({"id": f"binding:{rule.id}", "intent": rule.id, "status": "active", "acceptance": items})
    trace = {"trace_id": "tariffs", "actions": actions, "artifacts": artifacts, "reference_artifacts": models}
    (folder / "trace.json").write_text(json.dumps(trace | {"goals": goals}, indent=2))
    return Counter(STATES.get(rule.story, "met") for rule in rules)


def pytest_run(folder, size):
    """One test for each requirement, recorded by the plugin. Reading it also checks its digests against the disk."""
    rules = [Rule(number) for number in range(size)]
    write_code(folder, rules)
    (folder / "bindings.yaml").write_text("bindings:\n" + "".join(rule.stated() for rule in rules))
    for rule in rules[::PER_FILE]:
        append(folder / f"test_{rule.module}.py", f"import pytest\n\nimport {rule.module}\n")
    for rule in rules:
        quote, settle = (f"{rule.module}.{symbol}" for symbol in rule.symbols)
        check = f"{quote}(2) {'>' if rule.story == 'failed' else '=='} {settle}(2)"
        test = f'\n\n@pytest.mark.ponens("{rule.id}")\ndef test_{rule.number}():\n    assert {check}\n'
        append(folder / f"test_{rule.module}.py", test)
    command = [sys.executable, "-m", "pytest", "-p", "pytest_ponens.plugin", "--tb=line", "--ponens-trace=trace.json"]
    alone = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    subprocess.run(command, cwd=folder, env=alone, stdout=subprocess.DEVNULL, check=False)
    return Counter("failed" if rule.story == "failed" else "met" for rule in rules)


def states_in(path):
    return Counter(requirement["state"] for requirement in json.loads(path.read_bytes())["requirements"])


def elsewhere(function, *arguments):
    """A child's peak memory starts from its parent's, so this process must stay small."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


class Cost(NamedTuple):
    wall: float
    cpu: float
    memory: int

    def over(self, other):
        return Cost(*(mine / theirs for mine, theirs in zip(self, other, strict=True)))


def run(command, folder, expected=None):
    with (folder / "output.json").open("wb") as output:
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=output)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        cost = Cost(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
    if process.returncode:
        sys.exit(f"{command[0]} failed")
    if expected and (found := elsewhere(states_in, folder / "output.json")) != expected:
        sys.exit(f"{command[0]} found {dict(found)}, not {dict(expected)}")
    return cost


def best(costs):
    return Cost(*map(min, zip(*costs, strict=True)))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sizes", type=int, nargs="+", default=[3000, 10_000], metavar="N", help="requirements")
    sizes, missed = parser.parse_args().sizes, False
    ours = [sys.executable, "-m", "ponens", *OVERVIEW]
    with tempfile.TemporaryDirectory() as scratch:
        # As for an installed package, bytecode is compiled once. The first run of each command pays for that.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = os.path.join(scratch, "bytecode")

        print(f"Over loading the two files (targets: at most {MOST_TIME}x the time and {MOST_MEMORY}x the memory)")
        print(f"{'workload':16}{'requirements':>13}{'trace MB':>10}{'wall':>8}{'CPU':>8}{'memory':>8}")
        for workload in (another_writer, pytest_run):
            for size in sizes:
                folder = Path(tempfile.mkdtemp(dir=scratch))
                expected = elsewhere(workload, folder, size)
                pairs = [(run(ours, folder, expected), run([sys.executable, "-c", LOAD], folder)) for _ in range(RUNS)]
                reading, loading = map(best, zip(*pairs, strict=True))
                ratio, megabytes = reading.over(loading), (folder / "trace.json").stat().st_size / 1e6
                missed |= ratio.wall > MOST_TIME or ratio.memory > MOST_MEMORY
                cells = "".join(f"{value:7.2f}x" for value in ratio)
                print(f"{workload.__name__.replace('_', ' '):16}{size:13,}{megabytes:10.1f}{cells}", flush=True)

        if reference := os.environ.get("REFERENCE_PONENS"):
            folder = Path(tempfile.mkdtemp(dir=scratch))
            expected = elsewhere(another_writer, folder, REFERENCE_SIZE)
            reading = best([run(ours, folder, expected) for _ in range(2 * RUNS)])
            # Once is enough for a command this slow; `--help` compiles its bytecode first.
            run([reference, "--help"], folder)
            ratio = run([reference, *OVERVIEW], folder, expected).over(reading)
            missed |= ratio.wall < LEAST_SPEEDUP
            print(
                f"At {REFERENCE_SIZE} requirements the reference takes {ratio.wall:.0f}x our wall time and "
                f"{ratio.cpu:.0f}x our CPU time (target: at least {LEAST_SPEEDUP}x)"
            )
        else:
            print("REFERENCE_PONENS is not set, so the reference was not measured.")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
