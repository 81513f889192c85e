"""Child Pythons are followed. Each test of the project calls a function of its own, in a child."""

import sys

import pytest

from support.project import Project

HEAD = """
import multiprocessing, os, subprocess, sys
from concurrent.futures import ProcessPoolExecutor
import pytest
from shop import work
def python(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], check=True, **options)
"""
IN_PROCESS = """
def test():
    process = multiprocessing.get_context({method!r}).Process(target=work.call, args=("NAME",))
    process.start()
    process.join()
    assert process.exitcode == 0
"""
FOLLOWED = {
    "module": "def test(): python('-m', 'shop.cli', 'NAME')",
    "text": "def test(): python('-c', 'from shop import work; work.NAME(); work.LIMIT', env=os.environ | {'A': '1'})",
    "shell": "def test(): assert not os.system(f'{sys.executable} -m shop.cli NAME')",
    "grandchild": "def test(): python('-m', 'shop.cli', 'again', 'NAME')",
    "killed": "def test(): python('-c', 'import os, shop.work as w; w.NAME(); os._exit(0)')",
    "threaded": "def test(): python('-c', 'import threading as t, shop.work as w; t.Timer(0, w.NAME).start()')",
    **{method: IN_PROCESS.format(method=method) for method in ("fork", "spawn", "forkserver")},
    "pool_first": "def test(pool): pool.submit(work.call, 'NAME').result()",
    "pool_second": "def test(pool): pool.submit(work.call, 'NAME').result()",
    "pool_third": "def test(pool): list(pool.map(work.call, ['pool_second', 'NAME']))",
}
if sys.version_info >= (3, 14):
    FOLLOWED["interpreter"] = (
        "from concurrent import interpreters\ndef test():\n    one = interpreters.create()\n"
        "    one.exec('import sys; sys.path.append(\".\"); from shop import work; work.NAME()')\n    one.close()"
    )
LOST = {
    "no_site": "def test(): python('-S', '-m', 'shop.cli', 'NAME')",
    "no_variables": "def test(): python('-m', 'shop.cli', 'NAME'); python('-m', 'shop.cli', 'NAME', env={})",
    "compound": "def test(): assert not os.system(f'{sys.executable} -S -m shop.cli NAME; {sys.executable} -c 1')",
    "not_python": "def test(): python('-m', 'shop.cli', 'NAME'); subprocess.run(['git', '--version'])",
}
TESTS = FOLLOWED | LOST
FILES = {
    "shop/__init__.py": "",
    "shop/rate.txt": "1",
    "shop/work.py": "LIMIT = 1\ndef call(name):\n    return getattr(__import__('sys').modules[__name__], name)()\n"
    + "".join(f"def {name}():\n    return '{name}'\n" for name in (*TESTS, "idle", "on_import"))
    + "on_import()\n",
    "shop/cli.py": """
        import subprocess, sys
        from shop.work import call
        if __name__ == "__main__":
            if sys.argv[1] == "again":
                open("shop/rate.txt").close()
                sys.exit(subprocess.call([sys.executable, "-m", "shop.cli", sys.argv[2]]))
            call(sys.argv[1])
    """,
    "conftest.py": """
        from concurrent.futures import ProcessPoolExecutor
        import multiprocessing, pytest
        POOL = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        @pytest.fixture
        def pool():
            return POOL
    """,
}


@pytest.fixture(scope="module")
def _shop(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("children")).write(FILES)
    project.write({f"tests/test_{name}.py": HEAD + text.replace("NAME", name) for name, text in TESTS.items()})
    line = "- {{id: {0}, text: It holds., tests: tests/test_{1}.py, code: [{{file: shop/work.py, symbols: [{2}]}}]}}"
    lines = [line.format(name, name, name) for name in TESTS]
    lines.append(line.format("again", "pool_third", "pool_second"))
    lines += [line.format("earlier", "pool_second", "pool_first"), line.format("imported", "module", "on_import")]
    done = project.write({"bindings.yaml": "\n".join(["requirements:", *lines, ""])}).record()
    assert done.status == 0, done.text
    return project


@pytest.fixture
def shop(_shop, tmp_path):
    return _shop.copy(tmp_path / "shop")


def outdated(project):
    return {name for name, state in project.states().items() if state == "out_of_date" and name in FOLLOWED}


def test_a_symbol_is_reached_by_the_test_for_which_a_child_ran_it(_shop):
    unmet = {name for name, state in _shop.states().items() if state != "met"}
    assert unmet == {"no_site", "compound", "earlier", "imported"}


def test_only_a_child_that_did_not_report_leaves_a_gap_and_a_wide_dependency(shop):
    gaps = {gap["id"].removesuffix(":unobserved") for gap in shop.gate()["gaps"] if gap["id"].endswith(":unobserved")}
    assert gaps - {"no_site", "compound"} == {"no_variables", "not_python"}
    states = shop.edit("shop/work.py", "'idle'", "'busy'").states()
    assert (outdated(shop), states["no_variables"], states["not_python"]) == (set(), "out_of_date", "out_of_date")


@pytest.mark.parametrize("name", FOLLOWED)
def test_a_test_depends_on_what_its_child_ran(shop, name):
    found = outdated(shop.edit("shop/work.py", f"'{name}'", "None"))
    if name.startswith("pool"):
        # A worker may remember what it did for another test.
        assert {name, "pool_third"} <= found <= {"pool_first", "pool_second", "pool_third"}
    else:
        assert found == {name}


def test_and_on_what_it_read_named_and_ran_as_a_script(shop):
    assert outdated(shop.write({"shop/rate.txt": "2"})) == {"grandchild"}
    assert outdated(shop.edit("shop/cli.py", "call(sys.argv[1])", "pass")) == {"module", "shell", "grandchild"}
    assert "text" in outdated(shop.edit("shop/work.py", "LIMIT = 1", "LIMIT = 2"))


ASK = "subprocess.check_output([sys.executable, '-S', '-c', 'import child; print(child.value())'])"
FILLED = {
    "beside the child": ("ask(); shop.kept(lambda: 7)", "met"),
    "beside the test's own child": (f"{ASK}; shop.kept(lambda: 7)", "met"),
    "by the child": ("shop.kept(ask)", "out_of_date"),
    "by the test's own child": (f"shop.kept(lambda: int({ASK}))", "out_of_date"),
    "by the child of a thread": ("shop.in_thread()", "out_of_date"),
    "with what the test got from its child": (f"shop.keep(int({ASK}))", "out_of_date"),
}


@pytest.mark.parametrize(("first", "state"), FILLED.values(), ids=FILLED)
def test_a_child_that_did_not_report_counts_only_for_the_caches_that_it_filled(project, first, state):
    product = f"""
        import subprocess, sys
        from concurrent.futures import ThreadPoolExecutor
        SEEN = []
        def ask(): return int({ASK})
        def keep(value): SEEN.append(value)
        def kept(make):
            if not SEEN: SEEN.append(make())
            return SEEN[0]
        def in_thread():
            if not SEEN: SEEN.append(ThreadPoolExecutor().submit(ask).result())
    """
    tests = f"""
        import shop, subprocess, sys
        from shop import ask
        def test_first(): {first}
        def test_second(): assert shop.kept(None) == 7
    """
    lines = [f"- {{id: {name}, text: It holds., tests: 'test_it.py::test_{name}'}}" for name in ("first", "second")]
    files = {"shop.py": product, "child.py": "def value(): return 7\n", "test_it.py": tests}
    assert project.write(files | {"bindings.yaml": "\n".join(["requirements:", *lines, ""])}).record().status == 0
    assert project.edit("child.py", "7", "6").states() == {"first": "out_of_date", "second": state}


def test_without_a_recording_python_starts_as_ever(project, monkeypatch):
    monkeypatch.delenv("PONENS_CHILDREN", raising=False)
    done = project.run(sys.executable, "-c", "import sys; print('pytest_ponens' in sys.modules)")
    assert done.out == "False\n"
