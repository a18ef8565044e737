"""The word model's files are pinned and verified."""

import hashlib

import pytest

from olfnb.core.errors import OlfnbError
from olfnb.percepts import words


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """A hub whose stored copy is damaged, and which sends these bytes when it is asked again."""
    hub = pytest.importorskip("huggingface_hub")
    monkeypatch.setattr(words, "_SHA256", {"model": hashlib.sha256(b"right").hexdigest()})

    def sending(content):
        def download(repository, name, *, revision, force_download):
            assert len(revision) == 40
            (tmp_path / name).write_bytes(content if force_download else b"damaged")
            return tmp_path / name

        monkeypatch.setattr(hub, "hf_hub_download", download)

    return sending


def test_a_damaged_copy_is_fetched_again(serve, tmp_path):
    serve(b"right")
    assert words._model_file("model") == str(tmp_path / "model")
    assert (tmp_path / "model").read_bytes() == b"right"


def test_other_bytes_are_refused(serve):
    serve(b"wrong")
    with pytest.raises(OlfnbError, match="wrong checksum"):
        words._model_file("model")
