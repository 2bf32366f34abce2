import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageEnhance, ImageOps

from cocog_stim.io.files import scratch_folder
from cocog_stim.io.images import find_images, load_image
from cocog_stim.io.pools import RULES, find_copies, images_under, picture_rules, without_copies
from cocog_stim.io.sample_photos import sample_photos

CAT = load_image(sample_photos()[2])


def test_copies_are_left_out_and_named(tmp_path, caplog):
    CAT.save(tmp_path / "cat.jpg", quality=95)
    shutil.copy(tmp_path / "cat.jpg", tmp_path / "cat copy.jpg")
    CAT.save(tmp_path / "cat, mailed.jpg", quality=60)
    CAT.reduce(2).save(tmp_path / "a.webp", quality=90)
    ImageOps.mirror(CAT).save(tmp_path / "mirror.jpg")
    pool = without_copies(find_images(tmp_path))
    assert pool.names == [path.name for path in pool.paths] == ["cat.jpg", "mirror.jpg"]
    assert pool.copies == dict.fromkeys(["a.webp", "cat copy.jpg", "cat, mailed.jpg"], "cat.jpg")
    assert "cat copy.jpg (of cat.jpg)" in caplog.text


def test_stimuli_that_differ_only_a_little_all_stay(tmp_path):
    marked, rng = CAT.copy(), np.random.default_rng(0)
    ImageDraw.Draw(marked).ellipse((200, 200, 208, 208), "white")
    pictures = [CAT, marked, CAT.crop((8, 0, 451, 300)), CAT.resize((451, 280))]
    pictures += [kind(CAT).enhance(1.1) for kind in (ImageEnhance.Color, ImageEnhance.Brightness)]
    pictures += [Image.fromarray(rng.integers(256, size=(128, 128), dtype=np.uint8)) for _ in "ab"]
    pictures += [Image.new("L", (40, 40), grey) for grey in (100, 103)]
    for number, picture in enumerate(pictures):
        picture.save(tmp_path / f"{number}.bmp")
    assert find_copies(find_images(tmp_path)) == {}


@settings(max_examples=10)
@given(st.lists(st.tuples(st.integers(0, 2), st.sampled_from(["png", "bmp", "tif"])), min_size=1))
def test_one_of_each_picture_is_left(tmp_path_factory, files):
    folder = tmp_path_factory.mktemp("pool")
    for number, (turn, suffix) in enumerate(files):
        CAT.reduce(16).rotate(90 * turn).save(folder / f"{number}.{suffix}")
    assert len(without_copies(find_images(folder)).names) == len(dict(files))


def test_an_earlier_bank_keeps_its_pool(tmp_path, caplog):
    photos, manifest = tmp_path / "photos", tmp_path / "bank" / "manifest.json"
    photos.mkdir()
    for name in ("a.png", "b.png"):
        CAT.reduce(8).save(photos / name)
    CAT.reduce(8).rotate(90).save(photos / "c.bmp")

    def names():
        rules = picture_rules(tmp_path)
        return without_copies(images_under(rules, photos), rules).names

    assert names() == ["a.png", "c.bmp"]
    manifest.parent.mkdir()
    manifest.write_text("{}", encoding="utf-8")
    assert names() == ["a.png", "b.png"] and "built with these copies" in caplog.text
    manifest.write_text(json.dumps({"picture_rules": RULES}), encoding="utf-8")
    assert names() == ["a.png", "c.bmp"]


@pytest.mark.slow
def test_a_killed_process_s_scratch_folder_goes_and_a_living_one_s_stays(tmp_path):
    script = (
        "import sys, pathlib; from cocog_stim.io.files import scratch_folder\n"
        "with scratch_folder(pathlib.Path(sys.argv[1])) as s: print(s.name, flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    (tmp_path / ".scratch-notes").mkdir()
    with subprocess.Popen([sys.executable, "-c", script, tmp_path], text=True, **pipes) as other:
        theirs = tmp_path / other.stdout.readline().strip()
        with scratch_folder(tmp_path) as ours, scratch_folder(tmp_path):
            assert theirs.is_dir() and ours.is_dir()
        other.kill()
    with scratch_folder(tmp_path):
        assert not theirs.exists()
    assert [path.name for path in tmp_path.iterdir()] == [".scratch-notes"]
