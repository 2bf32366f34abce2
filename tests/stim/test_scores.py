import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cocog_stim.choice.rule import Choices, probabilities, softmax
from cocog_stim.choice.scores import score
from cocog_stim.core.errors import CocogError
from cocog_stim.io.users.trials import read_choices


def distinct(count):
    return np.arange(3 * count).reshape(count, 3)


def test_scores_match_a_worked_example():
    votes = np.float32([[3, 1], [0, 2], [1, 1]])
    chances = np.array([[0.75, 0.25], [0.85, 0.15], [0.5, 0.5]])
    scores = score(Choices("2afc", distinct(3), votes), chances, seed=0)
    assert (scores.choices, scores.chance, scores.accuracy.value) == (8, 0.5, 4 / 8)
    assert scores.log_loss.value == pytest.approx(-np.log(0.75**3 * 0.25 * 0.15**2 * 0.5**2) / 8)
    assert [(one.predicted, one.observed, one.count) for one in scores.calibration] == [
        *((0.15, 1, 2), (0.25, 0.25, 4), (0.5, 0.5, 4), (0.75, 0.75, 4), (0.85, 0, 2))
    ]
    assert scores.calibration_error == pytest.approx(4 * 0.85 / 16)
    ceiling = scores.ceiling
    assert (ceiling.lower, ceiling.upper, ceiling.majority) == (5 / 8, 6 / 8, 0.5)
    assert json.loads(json.dumps(scores.summary()))["accuracy"] == 0.5


def test_the_ceiling_pools_a_triplet_across_positions_but_not_across_queries():
    triplets = np.array([[0, 1, 2], [2, 0, 1], [1, 2, 0], [3, 4, 5]])
    votes = np.eye(3, dtype=np.float32)[[2, 0, 0, 0]]
    ceiling = score(Choices("odd-one-out", triplets, votes), np.full((4, 3), 1 / 3), seed=0).ceiling
    assert (ceiling.triplets, ceiling.upper, ceiling.lower) == (1, 2 / 3, 1 / 3)
    queries = Choices("2afc", triplets, np.float32([[1, 0]] * 4))
    assert score(queries, np.full((4, 2), 0.5), seed=0).ceiling is None


def test_the_ceilings_bracket_the_truth():
    rng = np.random.default_rng(0)
    chances = softmax(rng.normal(size=(3000, 3)))
    choices = Choices("odd-one-out", distinct(3000), rng.multinomial(5, chances).astype("f4"))
    scores = score(choices, chances, seed=0)
    assert scores.ceiling.lower < chances.max(axis=1).mean() < scores.ceiling.upper
    assert scores.calibration_error < 0.01


@pytest.mark.parametrize("copies", [1, 10])
def test_the_interval_is_binomial_and_repeats_do_not_narrow_it(copies):
    votes = np.eye(2, dtype=np.float32)[(np.arange(4000) % 4 == 0).astype(int)]
    choices = Choices("2afc", distinct(4000), votes).take(np.tile(np.arange(4000), copies))
    accuracy = score(choices, np.tile([0.7, 0.3], (len(choices), 1)), seed=0).accuracy
    half = 1.96 * (0.75 * 0.25 / 4000) ** 0.5
    assert (0.75 - accuracy.low, accuracy.high - 0.75) == pytest.approx((half, half), rel=0.12)


def test_differences_between_people_widen_the_interval():
    people = np.arange(1000) % 10
    choices = Choices("2afc", distinct(1000), np.eye(2, dtype="f4")[people % 2], people.astype(str))
    accuracy = score(choices, np.tile([0.7, 0.3], (1000, 1)), seed=0).accuracy
    assert accuracy.low < 0.25 and accuracy.high > 0.75


@given(st.integers(0, 10**6))
def test_scores_ignore_the_order_of_options(seed):
    rng = np.random.default_rng(seed)
    triplets = rng.permuted(np.tile(np.arange(5), (30, 1)), axis=1)[:, :3]
    votes, concepts = rng.multinomial(2, [0.5, 0.3, 0.2], 30).astype("f4"), rng.random((5, 2))
    order = rng.permuted(np.tile(np.arange(3), (30, 1)), axis=1)
    results = []
    for shown in ((triplets, votes), [np.take_along_axis(x, order, 1) for x in (triplets, votes)]):
        chances = probabilities("odd-one-out", concepts, shown[0])
        scores = score(Choices("odd-one-out", *shown), chances, seed=0)
        results.append([*vars(scores.log_loss).values(), *vars(scores.ceiling).values()])
    assert results[0] == pytest.approx(results[1])


def test_no_votes_cannot_be_scored():
    with pytest.raises(CocogError, match="no answered trials"):
        score(Choices("2afc", distinct(1), np.zeros((1, 2))), np.full((1, 2), 0.5), seed=0)


def test_vice_and_the_ceiling_match_the_published_figures(data):
    choices = read_choices(data / "things" / "test.csv", 1854)
    chances = probabilities(choices.task, np.load(data / "things/vice_42.npy"), choices.triplets)
    scores = score(choices, chances, seed=0)
    assert scores.accuracy.value == pytest.approx(0.636, abs=0.001)
    assert scores.ceiling.upper == pytest.approx(0.6722, abs=0.002)
    assert scores.accuracy.value < scores.ceiling.lower < scores.ceiling.upper
