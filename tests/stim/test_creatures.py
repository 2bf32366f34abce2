import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cocog_stim.choice.rule import evidence
from cocog_stim.core.errors import CocogError
from cocog_stim.creatures.drawing import (
    FACTOR_RANGE,
    FACTORS,
    NUISANCE,
    draw,
    draw_posed,
    random_factors,
)

LOW, HIGH = FACTOR_RANGE
LEVELS = np.linspace(LOW, HIGH, 7)


def sweep(factor, seed=3, size=96):
    """Pictures (levels, size, size, 3) of one factor rising, with the others in the middle."""
    factors = np.ones((len(LEVELS), len(FACTORS)))
    factors[:, FACTORS.index(factor)] = LEVELS
    return np.array([draw(row, seed, size) for row in factors], float)


def test_the_seed_fixes_the_picture():
    factors = random_factors(np.random.default_rng(0), 1)[0]
    first, again, other = (draw(factors, seed, 64) for seed in (1, np.int64(1), 2))
    assert (first.mode, first.size) == ("RGB", (64, 64))
    assert first.tobytes() == again.tobytes() != other.tobytes()


@given(
    st.lists(st.sampled_from([LOW, HIGH]), min_size=len(FACTORS), max_size=len(FACTORS)),
    st.lists(st.sampled_from([-1.0, 1.0]), min_size=len(NUISANCE), max_size=len(NUISANCE)),
)
def test_extreme_creatures_stay_inside_a_mid_grey_frame(factors, nuisance):
    picture = np.array(draw_posed(factors, np.array(nuisance), 96))
    assert (picture[[0, -1]] == 128).all()
    assert (picture[:, [0, -1]] == 128).all()
    assert (picture != 128).any(axis=-1).mean() > 0.1


@pytest.mark.parametrize("factor", FACTORS)
def test_every_step_of_a_factor_moves_the_picture_further(factor):
    pictures = sweep(factor)
    assert (np.diff(np.abs(pictures - pictures[0]).sum(axis=(1, 2, 3))) > 0).all()
    assert (np.abs(np.diff(pictures, axis=0)).max(axis=(1, 2, 3)) > 10).all()


def test_redness_changes_hue_and_not_luminance():
    pictures = sweep("red")
    coat = np.abs(pictures[-1] - pictures[0]).max(axis=-1) > 30
    colours = ((pictures[:, coat] / 255) ** 2.2).mean(axis=1)
    luminance = colours @ [0.2126, 0.7152, 0.0722]
    assert (np.diff(colours[:, 0]) > 0).all()
    assert np.ptp(luminance) < 0.03 * luminance.mean()


def test_a_small_picture_is_a_large_one_averaged():
    factors = np.full(len(FACTORS), 1.4)
    small = np.array(draw(factors, 0, 128), float)
    averaged = np.array(draw(factors, 0, 512).reduce(4), float)
    assert np.abs(small - averaged).mean() < 1.5


def test_opposite_references_span_useful_choice_logits():
    first, second = np.ones((2, len(FACTORS)))
    first[:2], second[:2] = (HIGH, LOW), (LOW, HIGH)
    logits = evidence("2afc", np.array([first, second]), np.array([[0, 0, 1]])).sum(axis=-1)
    assert logits[0, 0] - logits[0, 1] == 4


@pytest.mark.parametrize("value", [-0.1, 2.1, np.nan])
def test_a_factor_out_of_range_is_named(value):
    with pytest.raises(CocogError, match=r"red is .* from 0 to 2"):
        draw([1, 1, value, 1, 1, 1, 1, 1], seed=0)


def test_the_wrong_number_of_factors_is_refused():
    with pytest.raises(CocogError, match="one value for each of spiky"):
        draw([1, 1], seed=0)
