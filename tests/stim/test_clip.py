import numpy as np
import open_clip
import pytest
import torch
from huggingface_hub import constants
from PIL import Image

from cocog_stim.backbones import CLIP_H, embed_files, load_backbone, weights_of
from cocog_stim.core.errors import CocogError
from tiny_clip import write_clip


@pytest.fixture(autouse=True)
def forget_models():
    yield
    load_backbone.cache_clear()


def test_embeddings_are_the_librarys_own_and_unnormalised(tmp_path):
    rng = np.random.default_rng(0)
    shapes = [(20, 30, 3)] * 17 + [(16, 320, 3)]
    pictures = [Image.fromarray(rng.integers(0, 256, shape, np.uint8)) for shape in shapes]
    ours = load_backbone(write_clip(tmp_path)).embed(pictures)
    model, prepare = open_clip.create_model_from_pretrained(f"local-dir:{tmp_path}")
    with torch.no_grad():
        theirs = model.eval().encode_image(torch.stack([prepare(one) for one in pictures]))
    np.testing.assert_allclose(ours, theirs, atol=1e-3)
    assert np.linalg.norm(ours, axis=1).min() > 1.5


def test_new_weights_in_a_folder_are_not_served_from_the_cache(tmp_path):
    Image.new("RGB", (8, 8), "red").save(tmp_path / "a.png")
    first = embed_files(write_clip(tmp_path / "model"), [tmp_path / "a.png"])
    load_backbone.cache_clear()
    second = embed_files(write_clip(tmp_path / "model", seed=1), [tmp_path / "a.png"])
    assert not np.allclose(first, second)


def test_damaged_or_absent_weights_never_become_random_ones(tmp_path):
    name, weights = write_clip(tmp_path), tmp_path / "open_clip_model.safetensors"
    weights.write_bytes(weights.read_bytes()[:1000])
    with pytest.raises(CocogError, match="cannot be loaded"):
        load_backbone(name)
    weights.unlink()
    with pytest.raises(CocogError, match="is not an open_clip model"):
        load_backbone(name)


def test_a_named_model_is_read_from_the_hubs_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    absent = weights_of(CLIP_H)
    listed = open_clip.get_pretrained_cfg("ViT-H-14", "laion2b_s32b_b79k")["hf_hub"]
    assert (absent.repository, absent.cached) == (listed.rstrip("/"), False)
    with pytest.raises(CocogError, match="Connect to the internet once"):
        load_backbone(CLIP_H)
    folder, commit = tmp_path / f"models--{absent.repository.replace('/', '--')}", "a" * 40
    write_clip(folder / "snapshots" / commit)
    (folder / "refs").mkdir()
    (folder / "refs" / "main").write_text(commit, encoding="ascii")
    assert weights_of(CLIP_H) == absent._replace(revision=commit, cached=True)
    assert load_backbone(CLIP_H).embed([Image.new("RGB", (9, 9))]).shape == (1, 16)
