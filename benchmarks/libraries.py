"""Real libraries for the benchmarks: pinned source distributions, and an environment in which their tests run.

Both are kept in $PONENS_BENCHMARK_CACHE, by default ~/.cache/pytest-ponens. The environment has the Python that
runs the benchmark, and this checkout installed in editable mode.
"""

import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ponens.files import digest_of, locked

REPOSITORY = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("PONENS_BENCHMARK_CACHE") or Path.home() / ".cache" / "pytest-ponens")

VERSIONS = {
    "async-lru": "2.5.0",
    "attrs": "26.1.0",
    "cachetools": "8.0.5",
    "click": "8.5.1",
    "django-filter": "26.2",
    "humanize": "4.17.0",
    "itsdangerous": "2.2.0",
    "jinja2": "3.1.6",
    "joblib": "1.6.0",
    "markupsafe": "3.0.4",
    "marshmallow": "4.4.0",
    "networkx": "3.7",
    "packaging": "26.4",
    "pluggy": "1.7.0",
    "pytest": "9.2.0",
    "tomlkit": "0.15.3",
    "toolz": "1.2.0",
    "werkzeug": "3.1.9",
}
_PACKAGES = {"django-filter": "django_filters"}
_NETWORKX = (
    "bipartite",
    "centrality",
    "components",
    "link_analysis",
    "operators",
    "shortest_paths",
    "traversal",
    "tree",
)
PARTS = {
    "networkx": (
        *(f"networkx/algorithms/{name}" for name in _NETWORKX),
        *(f"networkx/classes/tests/test_{name}.py" for name in ("graph", "digraph", "function")),
    )
}
"""The tests that stand for a suite which is too long to run whole."""
LEFT_OUT = {"jinja2": ("--deselect=tests/test_loader.py::TestLoaders::test_filesystem_loader_overlapping_names",)}
"""Beside pytest-testmon, which crashes on the template that this test loads, as its name has no extension."""
_TEST_TOOLS = (
    *(
        "cloudpickle",
        "djangorestframework",
        "ephemeral-port-reserve",
        "freezegun",
        "hypothesis",
        "markupsafe",
        "pretend",
    ),
    *("pytest-asyncio", "pytest-cov", "pytest-django", "pytest-testmon", "pytest-timeout", "pyyaml", "simplejson"),
    *("tomli_w", "trio", "tzdata"),
)


def _pip(python: Path | str, *arguments: str | Path) -> None:
    subprocess.run([python, "-m", "pip", "--quiet", *arguments], check=True, stdout=sys.stderr)


def _built_once(folder: Path) -> Iterator[Path]:
    """Yields the folder, emptied, unless an earlier call filled it to the end."""
    CACHE.mkdir(parents=True, exist_ok=True)
    done = folder.with_name(folder.name + ".done")
    with locked(folder):
        if not done.exists():
            print(f"Preparing {folder}", file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)
            yield folder
            done.touch()


def environment() -> Path:
    """The interpreter of the environment."""
    wanted = digest_of([sys.version, str(REPOSITORY), _TEST_TOOLS], 8)
    folder = CACHE / f"python{sys.version_info.major}.{sys.version_info.minor}-{wanted}"
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    for _ in _built_once(folder):
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        _pip(python, "install", "--editable", REPOSITORY, *_TEST_TOOLS)
    return python


def source(name: str) -> Path:
    """The unpacked source distribution. It is shared, so edit only a `working_copy`."""
    folder, python = CACHE / f"{name.replace('-', '_')}-{VERSIONS[name]}", environment()
    for _ in _built_once(folder):
        with tempfile.TemporaryDirectory() as scratch:
            _pip(python, "download", "--no-deps", "--no-binary", name, "--dest", scratch, f"{name}=={VERSIONS[name]}")
            with tarfile.open(next(Path(scratch).iterdir())) as archive:
                archive.extractall(CACHE, filter="data")
    return folder


@dataclass(frozen=True)
class Copy:
    """A library's files, free to be edited."""

    root: Path
    python: Path

    def product_files(self) -> list[Path]:
        package = self.root / "src"
        if not package.is_dir():
            package = self.root / _PACKAGES.get(self.root.name, self.root.name)
        return sorted(path for path in package.rglob("*.py") if "tests" not in path.parts and path.stem != "conftest")

    def run(
        self, *arguments: str, env: Mapping[str, str] | None = None, timeout: float | None = None
    ) -> subprocess.CompletedProcess[str]:
        """The environment's Python, in the library's root. pytest loads only the plugins that `-p` names."""
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("PYTEST_", "PYTHON"))}
        variables = inherited | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", **(env or {})}
        return subprocess.run(
            [self.python, *arguments], cwd=self.root, env=variables, capture_output=True, text=True, timeout=timeout
        )

    def pytest(
        self, *arguments: str, env: Mapping[str, str] | None = None, timeout: float | None = None
    ) -> subprocess.CompletedProcess[str]:
        """The library's tests, against this copy. Add `-p pytest_ponens.plugin` for our options."""
        variables = {"PYTHONPATH": str(self.root / "src"), **(env or {})}
        return self.run("-m", "pytest", "-q", *arguments, env=variables, timeout=timeout)

    def record(
        self, *arguments: str, trace: str = "trace.json", env: Mapping[str, str] | None = None
    ) -> subprocess.CompletedProcess[str]:
        return self.pytest("-p", "pytest_ponens.plugin", f"--ponens-trace={trace}", *arguments, env=env)

    def ponens(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        return self.run("-m", "ponens", *arguments)


@contextmanager
def working_copy(name: str) -> Iterator[Copy]:
    with tempfile.TemporaryDirectory(prefix="ponens-benchmark-") as scratch:
        yield Copy(shutil.copytree(source(name), Path(scratch).resolve() / name), environment())
