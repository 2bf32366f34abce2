"""Low-level measures and matching, against fields and gratings whose answers are known."""

import colorsys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageFilter
from pytest import approx

from cocog_stim import creatures
from cocog_stim.continua.lowlevel import MEASURES, confounds, match, measure
from cocog_stim.io.images import load_image

LEVELS = np.linspace(-1, 1, 5)


def shown(luminance):
    """The 8-bit sRGB picture of an array of luminances."""
    coded = np.where(
        luminance <= 0.0031308, 12.92 * luminance, 1.055 * luminance ** (1 / 2.4) - 0.055
    )
    return Image.fromarray(np.rint(255 * coded).astype(np.uint8)).convert("RGB")


def wave(across, down=0, width=128, height=128):
    y, x = np.mgrid[:height, :width] + 0.5
    return np.sin(2 * np.pi * (across * x + down * y) / width)


def texture(seed):
    coarse = np.random.default_rng(seed).integers(0, 256, (12, 12, 3), np.uint8)
    return Image.fromarray(coarse).resize((48, 48), Image.Resampling.BICUBIC)


@pytest.mark.parametrize(
    ("colour", "luminance", "a", "b"),
    [
        ((0, 0, 0), 0, 0, 0),
        ((255, 255, 255), 1, 0, 0),
        ((128, 128, 128), 0.21586, 0, 0),
        ((255, 0, 0), 0.2126, 80.09, 67.20),
        ((0, 255, 0), 0.7152, -86.18, 83.18),
        ((0, 0, 255), 0.0722, 79.19, -107.86),
    ],
)
def test_uniform_fields_have_the_standard_values(colour, luminance, a, b):
    found = measure(Image.new("RGB", (9, 7), colour))
    assert list(found) == list(MEASURES)
    assert found["luminance"] == approx(luminance, abs=1e-5)
    assert found["contrast"] == found["spatial_frequency"] == 0
    colours = [found[name] for name in ("red_green", "yellow_blue", "chroma")]
    assert colours == approx([a, b, np.hypot(a, b)], abs=0.03)


def test_opposite_colours_cancel_in_the_mean_but_not_in_chroma():
    found = measure(Image.fromarray(np.uint8([[[255, 0, 0], [0, 255, 0]]])))
    assert found["red_green"] == approx((80.09 - 86.18) / 2, abs=0.03)
    assert found["chroma"] == approx((104.55 + 119.78) / 2, abs=0.03)


@pytest.mark.parametrize(
    ("across", "down", "shape"),
    [(4, 0, (128, 128)), (0, 16, (128, 128)), (6, 8, (75, 75)), (6, -8, (128, 64))],
)
def test_a_grating_has_its_mean_contrast_and_frequency(across, down, shape):
    found = measure(shown(0.3 * (1 + 0.6 * wave(across, down, *shape))))
    assert found["luminance"] == approx(0.3, rel=0.005)
    assert found["contrast"] == approx(0.6 / 2**0.5, rel=0.01)
    assert found["spatial_frequency"] == approx(np.hypot(across, down), rel=0.002)


def test_a_plaid_has_the_geometric_mean_of_its_frequencies_weighted_by_power():
    found = measure(shown(0.4 + 0.2 * wave(2) + 0.1 * wave(0, 32)))
    assert found["spatial_frequency"] == approx(2**0.8 * 32**0.2, rel=0.01)


def table(**columns):
    return {name: np.ones(5) for name in MEASURES} | columns


def test_a_flag_needs_both_a_trend_and_a_size():
    tiny, large = 0.2 * (1 + 0.02 * LEVELS), 0.2 * (1 - 0.1 * LEVELS)
    assert confounds(LEVELS, table(luminance=tiny)) == []
    assert confounds(LEVELS, table(luminance=[0.2, 0.5, 0.1, 0.3, 0.6])) == []
    [found] = confounds(LEVELS, pd.DataFrame(table(luminance=large, chroma=30 + LEVELS)))
    assert (found.rho, found.change) == approx((-1, -0.2))
    assert str(found) == "luminance falls by 20%"
    [found] = confounds(LEVELS, table(red_green=2 * LEVELS))
    assert str(found) == "redness rises by 4.0 CIELAB units"


def test_pictures_without_a_level_are_left_out_and_one_level_has_no_trend():
    columns = table(contrast=[9, 1, 2, 3, 9])
    assert [one.change for one in confounds([np.nan, 0, 1, 2, np.nan], columns)] == approx([1])
    assert confounds(np.zeros(5), columns) == confounds(np.full(5, np.nan), columns) == []


def test_each_continuum_of_gratings_flags_only_what_was_varied():
    for name, make in {
        "luminance": lambda step: (0.2 + 0.02 * step) * (1 + 0.5 * wave(4)),
        "contrast": lambda step: 0.2 * (1 + (0.3 + 0.1 * step) * wave(4)),
        "spatial_frequency": lambda step: 0.2 * (1 + 0.5 * wave(4 + step)),
    }.items():
        measures = pd.DataFrame(measure(shown(make(step))) for step in range(5))
        assert [one.measure for one in confounds(LEVELS, measures)] == [name]


@pytest.mark.parametrize(("low", "high"), [(0.1, 0.2), (0.0, 1.0)])
def test_a_matched_square_wave_has_the_only_two_values_that_fit(low, high):
    stripes = wave(4) > 0
    picture, reached = match(shown(np.where(stripes, high, low)), 0.4, 0.5)
    assert reached
    assert picture.tobytes() == shown(np.where(stripes, 0.6, 0.2)).tobytes()


@pytest.mark.parametrize("grey", [0, 60, 255])
def test_a_uniform_field_takes_any_luminance_but_no_contrast(grey):
    field = Image.new("L", (8, 8), grey)
    picture, reached = match(field, 0.21586, None)
    assert reached
    assert (np.asarray(picture) == 128).all()
    assert not match(field, 0.21586, 0.3).reached


@given(st.integers(0, 1000), st.floats(0.05, 0.5), st.floats(0.15, 0.7))
def test_matching_reaches_its_targets_in_eight_bits(seed, luminance, contrast):
    picture, reached = match(texture(seed), luminance, contrast)
    found = measure(picture)
    assert reached
    assert (found["luminance"], found["contrast"]) == approx((luminance, contrast), rel=0.005)


def test_a_measure_that_is_not_given_is_kept():
    picture, own = texture(0), measure(texture(0))
    assert match(picture, None, None).picture.tobytes() == picture.tobytes()
    assert measure(match(picture, 0.1, None).picture)["contrast"] == approx(own["contrast"], 0.005)
    assert measure(match(picture, None, 0.3).picture)["luminance"] == approx(
        own["luminance"], 0.005
    )
    with pytest.raises(ValueError, match="luminance 128"):
        match(picture, 128, None)


def test_matching_keeps_hues_and_the_order_of_greys():
    colours = np.uint8([[[200, 40, 40], [30, 160, 60], [40, 60, 220], [220, 200, 40]]])
    after = np.asarray(match(Image.fromarray(colours), 0.45, 0.4).picture)
    for old, new in zip(colours[0], after[0], strict=True):
        hues = [colorsys.rgb_to_hsv(*(one / 255) ** 2.2)[0] for one in (old, new)]
        assert hues[0] == approx(hues[1], abs=0.01)
    ramp = Image.fromarray(np.tile(np.arange(256, dtype=np.uint8), (4, 1)))
    assert (np.diff(np.asarray(match(ramp, 0.5, 0.6).picture)[0, :, 0].astype(int)) >= 0).all()


def test_a_uniform_background_is_left_alone_even_if_the_target_is_out_of_reach():
    picture = Image.new("RGB", (96, 96), (128, 128, 128))
    picture.paste(texture(0), (24, 24))
    picture.putpixel((40, 40), (128, 128, 128))
    inside = np.zeros((96, 96), bool)
    inside[24:72, 24:72] = True
    for target, possible in ((0.27, True), (0.6, False)):
        matched, reached = match(picture, target, 0.5)
        assert reached == possible
        assert (np.asarray(matched)[~inside] == 128).all()
        assert matched.getpixel((40, 40)) != (128, 128, 128)
        assert (measure(matched)["luminance"] == approx(target, rel=0.005)) == possible


def test_a_creature_is_matched_on_its_own_background():
    factors = creatures.random_factors(np.random.default_rng(0), 1)[0]
    picture = creatures.draw(factors, 0, 112)
    own = measure(picture)
    matched, reached = match(picture, own["luminance"] * 1.03, own["contrast"] * 1.2)
    assert reached
    assert matched.getpixel((0, 0)) == picture.getpixel((0, 0))


def test_photos_are_matched_and_blur_lowers_their_frequency(data):
    for path in sorted((data / "things" / "photos").iterdir())[::30]:
        photo = load_image(path).resize((128, 128))
        assert match(photo, 0.25, 0.8).reached
        blurred = measure(photo.filter(ImageFilter.GaussianBlur(3)))
        assert blurred["spatial_frequency"] < 0.9 * measure(photo)["spatial_frequency"]
