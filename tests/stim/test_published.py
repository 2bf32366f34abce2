import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
import torch

from cocog_stim.backbones import CLIP_H
from cocog_stim.core.errors import CocogError
from cocog_stim.spaces import published
from cocog_stim.spaces.space import Space


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A folder that is served on loopback in the place of the authors' repository."""
    folder = tmp_path / "served"
    folder.mkdir()
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)
    ) as server:
        monkeypatch.setattr(published, "ADDRESS", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("COCOG_CACHE", str(tmp_path / "cache"))
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield folder
        server.shutdown()


def test_the_published_encoder_is_downloaded_once_and_reproduced(served, data, tmp_path):
    for name in published.HASHES:
        shutil.copyfile(data / "cocog" / name, served / name)
    space = Space.load("CoCoG-42")
    assert (space.backbone, len(space.labels)) == (CLIP_H, 42)
    features = np.random.default_rng(0).normal(0, 0.7, (5, 1024)).astype(np.float32)
    theirs = torch.nn.Sequential(torch.nn.Linear(1024, 42), torch.nn.LeakyReLU(0.01))
    stored = torch.load(served / published.ENCODER, "cpu", weights_only=True)["parameters"]
    theirs.load_state_dict({key.removeprefix("proj."): value for key, value in stored.items()})
    expected = theirs(torch.from_numpy(features)).detach()
    np.testing.assert_allclose(space.project(features), expected, atol=1e-6)
    shutil.rmtree(served)
    Space.load("cocog-42").save(tmp_path / "copy")
    copy = Space.load(tmp_path / "copy")
    assert copy.hash == space.hash
    with pytest.raises(CocogError, match="normalised to length 1"):
        copy.project(features / np.linalg.norm(features, axis=1, keepdims=True))


def test_an_absent_or_altered_file_is_refused_and_not_kept(served, tmp_path):
    with pytest.raises(CocogError, match="out of reach"):
        Space.load("cocog-42")
    (served / published.ENCODER).write_bytes(b"something else")
    with pytest.raises(CocogError, match="wrong hash"):
        Space.load("cocog-42")
    assert not list((tmp_path / "cache" / "cocog-42").iterdir())
