"""Saving loses nothing."""

import difflib
import json
import signal
import stat
import subprocess
import sys

import pytest

from ponens.errors import PonensError
from ponens.trace import create_empty_trace, load_trace, save_trace, update_trace
from support.records import declared

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes, links and signals")
GROW = """
from ponens.trace import update_trace
with update_trace("trace.json") as trace:
    trace["title"] = "x" * 100_000
"""


@pytest.fixture
def path(project):
    save_trace(declared().document, project.root / "trace.json")
    return project.root / "trace.json"


def test_unknown_keys_and_odd_text_survive_a_rewrite(project):
    record = declared()
    record.result(x_theirs={"nested": [1, 2.5, None, 10**30]}, note="naïve \ud800 \0 {}")
    record.document["x_top"] = {}
    path = project.write({"trace.json": json.dumps(record.document)}).root / "trace.json"
    with update_trace(path):
        pass
    saved = load_trace(path)
    assert saved.pop("timestamp") and saved == record.document
    assert "naïve" in project.read("trace.json")


def test_saving_does_not_alter_its_argument(project):
    document = declared().document
    save_trace(document, project.root / "new/folder/trace.json")
    assert document == declared().document


def test_a_rewrite_changes_only_the_lines_that_it_must(recorded):
    before = recorded.read("trace.json").splitlines()
    with update_trace(recorded.root / "trace.json") as trace:
        trace["title"] = "Loans"
    lines = difflib.unified_diff(before, recorded.read("trace.json").splitlines(), n=0)
    changed = [line for line in lines if line[:2] in ("+ ", "- ") and "timestamp" not in line]
    assert changed == ['+  "title": "Loans",']


def test_an_empty_file_counts_as_no_trace_yet(project):
    with update_trace(project.write({"trace.json": b""}).root / "trace.json") as trace:
        assert trace.keys() == create_empty_trace().keys()


@posix
@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
def test_the_mode_and_a_link_are_kept(path, mode):
    path.chmod(mode)
    link = path.with_name("link.json")
    link.symlink_to(path)
    with update_trace(link) as trace:
        trace["title"] = "new"
    assert (link.is_symlink(), stat.S_IMODE(path.stat().st_mode), load_trace(path)["title"]) == (True, mode, "new")


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ({1, 2}, "cannot be written as JSON"),
        (float("nan"), "cannot be written as JSON"),
        (json.loads("[" * 101 + "]" * 101), "past the limit"),
    ],
)
def test_what_could_not_be_read_back_is_not_saved(path, value, message):
    before = path.read_bytes()
    with pytest.raises(PonensError, match=message), update_trace(path) as trace:
        trace["metrics"] = value
    assert path.read_bytes() == before


def test_an_exception_saves_nothing_and_frees_the_lock(path):
    with pytest.raises(KeyboardInterrupt), update_trace(path) as trace:
        trace["title"] = "half done"
        raise KeyboardInterrupt
    with update_trace(path) as trace:
        assert "title" not in trace


def test_a_damaged_trace_is_not_overwritten(project):
    path = project.write({"trace.json": '{"trace_id": '}).root / "trace.json"
    with pytest.raises(PonensError, match="not valid JSON"), update_trace(path):
        pass
    assert path.read_text() == '{"trace_id": '


@posix
def test_a_disk_that_fills_up_leaves_the_old_trace_and_no_litter(project, path):
    before = path.read_bytes()
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))"
    done = project.run(sys.executable, "-B", "-c", limit + GROW)
    assert "trace.json: cannot be written: File too large" in done.err
    assert (path.read_bytes(), list(project.root.glob("*.tmp"))) == (before, [])


@posix
def test_a_kill_in_mid_write_leaves_the_old_trace_and_no_stuck_lock(project, path):
    before = path.read_bytes()
    # Past the size limit the kernel kills the process, so this dies with half of the bytes written.
    limit = (
        "import resource, signal; signal.signal(signal.SIGXFSZ, signal.SIG_DFL)\n"
        "resource.setrlimit(resource.RLIMIT_CORE, (0, 0)); resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))"
    )
    assert project.run(sys.executable, "-B", "-c", limit + GROW).status == -signal.SIGXFSZ
    assert path.read_bytes() == before
    with update_trace(path) as trace:
        assert "title" not in trace


def test_eight_processes_saving_25_times_keep_all_200_writes(project):
    writer = """
import sys
from ponens.trace import next_action_id, update_trace
print(flush=True)
sys.stdin.read()
for number in range(25):
    with update_trace("trace.json") as trace:
        trace["actions"].append({"id": next_action_id(trace), "type": "Test", "label": f"{sys.argv[1]}/{number}"})
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    writers = [subprocess.Popen([sys.executable, "-c", writer, str(n)], cwd=project.root, **pipes) for n in range(8)]
    for process in writers:
        with process.stdout:
            process.stdout.readline()
    for process in writers:
        process.stdin.close()
    assert [process.wait() for process in writers] == [0] * 8
    actions = project.trace()["actions"]
    assert [action["id"] for action in actions] == list(range(1, 201))
    assert len({action["label"] for action in actions}) == 200
