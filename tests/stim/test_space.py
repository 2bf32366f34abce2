import json
from pathlib import Path

import numpy as np
import pytest
import torch

from cocog_stim.core.errors import CocogError
from cocog_stim.spaces.space import Space

STORED = Path(__file__).parents[1] / "formats" / "space-1"


@pytest.fixture
def space():
    return Space.linear("dinov2-small", [[1, 0, -1], [0, 2, 0]], [0.5, -1], ["rund", "grün"])


def test_a_saved_space_loads_as_it_was(space, tmp_path):
    space.save(tmp_path)
    loaded = Space.load(tmp_path)
    assert (loaded.hash, loaded.labels) == (space.hash, ["rund", "grün"])
    assert loaded.project([[1, 1, 3], [2, 0, 0]]).tolist() == [[0, 1], [2.5, 0]]


def test_format_1_stays_readable():
    space = Space.load(STORED)
    assert space.labels == ["rund", "grün"]
    np.testing.assert_allclose(space.project([[2, 1, 0]]), [[2.5 + 0.841345, 1]], rtol=1e-5)


def test_tuned_units_keep_their_stored_meaning():
    weights = {"weight": np.zeros((1, 1)), "bias": [0], "readout": [[1]], "exemplars": [[0, 1]]}
    weights = {k: np.float32(v) for k, v in (weights | {"centre": [1], "scale": [2]}).items()}
    own, other = Space("", ["a"], weights).project([[1], [1.3]])[:, 0]  # cosines of 1 and 0.8
    assert (own, other) == pytest.approx((0.852249, 0.379233), rel=1e-5)


def test_gradients_reach_the_embedding(space):
    features = torch.tensor([2.0, 0, 0], requires_grad=True)
    space.projector(features).sum().backward()
    assert features.grad.tolist() == [1, 0, -1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "Upgrade cocog-stim"),
        ({"sha256": "0"}, "missing or altered"),
        ({"labels": ["a", "A"]}, "2 different labels"),
        ({"labels": "ab"}, "damaged"),
        ({"output": "tanh"}, "damaged"),
        ({"backbone": None}, "damaged"),
        ({"details": []}, "damaged"),
    ],
)
def test_a_damaged_space_gets_a_message(space, tmp_path, change, message):
    space.save(tmp_path)
    about = json.loads((tmp_path / "space.json").read_bytes()) | change
    (tmp_path / "space.json").write_text(json.dumps(about), encoding="utf-8")
    with pytest.raises(CocogError, match=message):
        Space.load(tmp_path)


def test_a_misspelt_space_and_foreign_features_get_messages(space):
    with pytest.raises(CocogError, match="Did you mean 'things-small'"):
        Space.load("thing-small")
    with pytest.raises(CocogError, match="takes 3 features"):
        space.project(np.ones((2, 4)))


@pytest.mark.slow
def test_things_small_sees_what_is_in_a_photo(data):
    space, photos = Space.load("Things-Small"), sorted((data / "things" / "photos").iterdir())[:6]
    objects = (data / "things" / "objects.txt").read_text(encoding="utf-8").split()
    published = np.load(data / "things" / "spose_49.npy")[[objects.index(p.stem) for p in photos]]
    assert np.corrcoef(space.encode(photos).ravel(), published.ravel())[0, 1] > 0.85
