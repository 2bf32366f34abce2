"""The check of a GPU must pass a renderer that works, and fail each that is broken."""

from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from pytest import approx

from cocog_stim.renderers.sdxl.check import check_models, wins
from cocog_stim.spaces.space import Space

RANDOM = np.random.default_rng(0)
LABELS = ["<b>plant</b>", *"bcdef"]
SPACE = Space.linear("", RANDOM.normal(size=(6, 16)) / 4, np.full(6, 0.2), LABELS)
PHOTOS = RANDOM.normal(size=(100, 16))


@dataclass
class Painter:
    """Paints an embedding as 4 by 4 greys, and reads it back."""

    fault: str = ""
    device_name, batch_size = "a brush", 4
    plan = SimpleNamespace(model="none", features=16, size=4, steps=1, precision="full")

    def render(self, embeddings, seeds, prompts=None):
        noise = np.array([np.random.default_rng(seed).normal(size=16) for seed in seeds])
        values = {
            "": noise if prompts else embeddings,
            "deaf": noise,
            "blends": 0.7 * embeddings + 0.3 * embeddings.mean(axis=0),
            "blank": 0 * noise,
            "faint": 0.3 * embeddings,
        }[self.fault]
        greys = np.rint(128 + 25 * values).clip(0, 255).astype(np.uint8)
        return [Image.fromarray(row.reshape(4, 4)).convert("RGB") for row in greys]

    def embed(self, pictures):
        return (np.array([one.convert("L") for one in pictures], float).reshape(-1, 16) - 128) / 25


def check(fault="", photos=PHOTOS):
    return check_models(Painter(fault), Painter(), SPACE, photos, seed=0)


@pytest.mark.parametrize(
    ("photos", "pool"), [(PHOTOS, "68 pictures of the study"), (None, "192 pictures drawn by SDXL")]
)
def test_a_faithful_renderer_passes(photos, pool):
    found = check(photos=photos).summary()
    assert found["passed"]
    assert found["pool"] == pool
    assert found["embeddings"]["wins"] == 1
    assert found["fidelity"]["generated"] > 1.5 * found["fidelity"]["random"]
    assert found["sweep"]["achieved"] == approx(found["sweep"]["requested"], abs=0.05)
    assert found["batches"]["difference"] == 0


@pytest.mark.parametrize(
    ("fault", "failed"),
    [
        ("deaf", {"embeddings", "fidelity", "sweep"}),
        ("blank", {"embeddings", "fidelity", "sweep"}),
        ("faint", {"sweep"}),
        ("blends", {"batches"}),
    ],
)
def test_each_fault_fails_its_checks(fault, failed):
    found = check(fault)
    assert not found.passed
    assert {name for name, one in found.findings.items() if not one.passed} == failed


@given(arrays(np.int8, (4, 4), elements=st.integers(0, 3)))
def test_wins_counts_pairs(scores):
    pairs = [(scores[i, i], scores[i, j]) for i in range(4) for j in range(4) if i != j]
    assert wins(scores) == approx(np.mean([(a > b) + (a == b) / 2 for a, b in pairs]))


def test_the_page_shows_pictures_and_keeps_labels_as_text(tmp_path):
    check("blends").save(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert page.count("<img") == 16 + 7
    assert "Batches: failed" in page
    assert "&lt;b&gt;plant" in page
    assert "<b>plant" not in page
