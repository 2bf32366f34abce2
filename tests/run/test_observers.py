from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from cocog_run.frontends.simulated import SimulatedObserver
from cocog_run.session.trials import Trial
from cocog_run.simulation import SimulationSettings
from toy import toy_bank

EXACT = SimulationSettings(weight_spread=0, lapse=0, side_bias=0)
TRIAL = Trial("c1-4", "2afc", ("c1-a", "c1-b"), "c1-4")


def test_choices_follow_the_rule_with_lapse_and_side_bias(tmp_path):
    observer = SimulatedObserver.draw(toy_bank(tmp_path, slope=1), EXACT, np.random.default_rng(0))
    observer = replace(observer, lapse=0.2, side_bias=0.5)
    expected = 0.1 + 0.8 * expit(1 + 0.5)
    assert observer.chances(TRIAL)[1] == pytest.approx(expected)
    answers = [observer.respond(TRIAL).position for _ in range(4000)]
    assert np.mean(answers) == pytest.approx(expected, abs=0.025)


def test_creatures_are_judged_by_their_true_factors(tmp_path):
    bank = toy_bank(tmp_path, slope=2)
    truth = {f"true_{label}": bank.concepts[:, n] / 2 for n, label in enumerate(bank.labels)}
    drawn = replace(bank, stimuli=bank.stimuli.assign(**truth))
    observer = SimulatedObserver.draw(drawn, EXACT, np.random.default_rng(0))
    assert observer.chances(TRIAL)[1] == pytest.approx(expit(2 / 4))
