import hashlib

import pytest

from ponens import PonensError
from ponens.objects import externalize, get_object, object_path, objects_dir, put_object


def test_a_blob_is_stored_under_the_digest_of_its_bytes(tmp_path):
    digits = hashlib.sha256("café\r\n".encode()).hexdigest()
    assert put_object("café\r\n", tmp_path) == put_object("café\r\n".encode(), tmp_path) == f"sha256:{digits}"
    assert (tmp_path / "sha256" / digits[:2] / digits[2:]).read_bytes() == "café\r\n".encode()


def test_the_store_is_the_named_one_or_at_the_git_root(project, monkeypatch):
    project.write({"deep/er/file": ""}).commit()
    monkeypatch.chdir(project.root / "deep/er")
    assert objects_dir() == project.root.resolve() / ".ponens/objects"
    monkeypatch.setenv("PONENS_OBJECTS_DIR", str(project.root / "blobs"))
    assert objects_dir() == project.root / "blobs"


def test_a_blob_that_is_altered_or_missing_is_refused(tmp_path):
    ref = put_object("model", tmp_path)
    object_path(ref, tmp_path).write_text("other")
    with pytest.raises(PonensError, match="no longer matches"):
        get_object(ref, tmp_path)
    assert get_object(put_object("model", tmp_path), tmp_path) == b"model"
    with pytest.raises(PonensError, match="cannot be read"):
        get_object("sha256:" + "0" * 64, tmp_path)


@pytest.mark.parametrize("ref", ["", "sha256:abc", "sha256:../" + "a" * 61, "md5:" + "a" * 64])
def test_only_a_digest_names_a_blob(tmp_path, ref):
    with pytest.raises(PonensError, match="is not a content reference"):
        get_object(ref, tmp_path)


def test_externalize_moves_source_text_once(tmp_path):
    payload = {"iml_code": "let a = 1", "src_code": None, "note": "kept"}
    trace = {"artifacts": [{"payload": payload}, {"payload": None}, {}]}
    assert [externalize(trace, tmp_path), externalize(trace, tmp_path)] == [1, 0]
    assert get_object(payload.pop("iml_code_ref"), tmp_path) == b"let a = 1"
    assert payload == {"src_code": None, "note": "kept"}
