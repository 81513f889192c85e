"""A run that dies, or that the plugin itself spoils, blocks the gate and changes no outcome."""

import os
import subprocess
import sys
import time

import pytest

DIES = "import os\ndef test_new():\n    if os.getenv('DIE'):\n        os._exit(137)\n"


def causes(project, *arguments):
    return [cause["code"] for cause in project.gate(*arguments)["verdict"]["causes"]]


def test_a_run_that_died_blocks_until_it_is_repeated(recorded, tmp_path):
    env = {"DIE": "1", "TMPDIR": str(tmp_path)}
    assert recorded.write({"tests/test_new.py": DIES}).record(env=env).status == 137
    recorded.write({"uploaded.json": recorded.read("trace.json")})
    assert causes(recorded, "uploaded.json") == causes(recorded, "base.json", "trace.json") == ["run_unfinished"]
    for other in (["tests/test_loans.py"], ["--ponens-label=other"], ["no_such_file.py"]):
        recorded.record(*other)
        assert causes(recorded) == ["run_unfinished"]
    assert recorded.record("--ponens-gate").status == 0


@pytest.mark.parametrize("has_trace", [True, False])
def test_a_shard_that_finishes_leaves_the_mark_of_one_that_then_dies(recorded, tmp_path, has_trace):
    waits = "import os, time\ndef test_waits():\n  if os.getenv('WAIT'):\n    os.mkdir('up')\n    time.sleep(60)\n"
    recorded.write({"tests/test_waits.py": waits})
    if not has_trace:
        (recorded.root / "trace.json").unlink()
    env = {"TMPDIR": str(tmp_path)}
    command = [sys.executable, "-m", "pytest", "--ponens-trace=trace.json"]
    with subprocess.Popen(command, cwd=recorded.root, env=os.environ | env | {"WAIT": "1"}) as shard:
        while shard.poll() is None and not (recorded.root / "up").exists():
            time.sleep(0.02)
        done = recorded.record(env=env)
        shard.kill()
    assert (done.status, causes(recorded)) == (0, ["run_unfinished"])
    assert recorded.record("--ponens-gate", env=env).status == 0


def test_a_run_that_changes_nothing_leaves_the_bytes_and_the_time(recorded):
    path = recorded.root / "trace.json"
    before = path.read_bytes(), path.stat().st_mtime_ns
    assert recorded.record().status == 0
    assert (path.read_bytes(), path.stat().st_mtime_ns) == before


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("observe.observer.Observer.begin", ()),
        ("observe.sightings.Sightings.opened", ()),
        ("observe.state.StateWatcher.fills", ("-p", "xdist.plugin", "-n1")),
        ("record.cases.CaseMaker.store", ()),
    ],
)
def test_a_bug_of_ours_is_one_line_beside_the_results(recorded, method, options):
    module = method.rsplit(".", 2)[0]
    recorded.write({"conftest.py": f"import pytest_ponens.{module}\npytest_ponens.{method} = lambda *_: [][0]\n"})
    recorded.write({"tests/test_new.py": "def test_fails():\n    open('bindings.yaml').close()\n    assert 1 == 2\n"})
    done = recorded.record(*options)
    assert (done.status, done.out.count("a bug in the plugin: IndexError"), "Traceback" in done.text) == (4, 1, False)
    assert "1 failed, " in done.out.splitlines()[-1]
    assert causes(recorded) == ["run_unfinished"]


def test_the_traceback_is_in_the_debug_log(library):
    library.write({"conftest.py": "import pytest_ponens.record.cases as c\nc.CaseMaker.store = lambda *_: [][0]\n"})
    assert "Traceback" in library.pytest("--ponens-trace=trace.json", env={"PONENS_DEBUG": "1"}).err


def test_nothing_that_a_test_has_replaced_is_called(project):
    source = """
        import builtins, gc, hashlib, inspect, io, os, stat, subprocess, sys, threading, time
        import pytest

        MODULES = (os, os.path, stat, hashlib, threading, gc, time, inspect, io)

        def test_it():
            calls, kept = [], []
            def spy(name, real):
                def call(*arguments, **more):
                    frame = sys._getframe(1)
                    while frame and frame.f_code.co_name != "test_it":
                        if frame.f_globals["__name__"].startswith("pytest_ponens"):
                            calls.append(name)
                        frame = frame.f_back
                    return real(*arguments, **more)
                return call
            for module in MODULES:
                for name, value in list(vars(module).items()):
                    if type(value) in (type(len), type(spy)):
                        kept.append((module, name, value))
            for module, name, value in kept:
                setattr(module, name, spy(name, value))
            try:
                open("data/link.txt").close()
                open("data/out.txt", "w").close()
                os.listdir("data")
                import late
                with pytest.raises(ImportError):
                    import absent
                subprocess.run([sys.executable, "-c", "import late"])
            finally:
                for module, name, value in kept:
                    setattr(module, name, value)
            assert calls == []
    """
    project.write({"test_it.py": source, "late.py": "X = eval('[{}]')\nY = eval('X')\n", "data/a.txt": "a"})
    (project.root / "data/link.txt").symlink_to("a.txt")
    done = project.record("--ponens-gate")
    assert done.status == 0, done.text
    assert project.write({"data/a.txt": "b"}).states() == {"test-suite": "out_of_date"}


def test_a_frozen_clock_does_not_date_the_trace(library):
    library.write({"conftest.py": "import freezegun\nfreezegun.freeze_time(f'{1998 + 1}-01-01').start()\n"})
    assert library.record().status == 0
    assert "1999-01-01" not in library.read("trace.json")
