import numpy as np
import pytest
from scipy import stats

from cocog_analysis.power.simulation import Effect, SlopeTest, simulate_power
from cocog_run.settings import SessionSettings
from cocog_run.simulation import SimulationSettings
from toy import toy_bank, toy_study


def test_with_one_continuum_the_statistic_is_students_t():
    scores, test = np.random.default_rng(0).normal(0.3, 1, (9, 20)), SlopeTest()
    for person in scores:
        test.add({"c": person})
    assert test.statistic() == pytest.approx(stats.ttest_1samp(scores, 0).statistic)


def test_power_matches_the_noncentral_t_distribution(tmp_path):
    bank, plain = toy_bank(tmp_path, continua=1), SimulationSettings(lapse=0, side_bias=0)
    settings, slope = SessionSettings(repeats=8, catch_every=0), 0.3
    curve = simulate_power(bank, settings, plain, Effect(slope, 0, 0), seed=1).curves[0]
    levels = np.linspace(-1, 1, 5)
    signs = np.tanh(slope * levels / 2)  # the mean of an answer that is scored 1 or -1
    size = 8 * signs @ levels / np.sqrt(8 * (1 - signs**2) @ levels**2)
    people = np.array(curve.participants[2:])
    bar = stats.t.ppf(0.975, people - 1)
    exact = stats.nct.sf(bar, people - 1, size * np.sqrt(people))
    assert curve.power[2:] == pytest.approx(exact, abs=0.05)


@pytest.mark.parametrize(
    ("task", "session"), [("2afc", "repeats: 1"), ("odd-one-out", "subset: 2")]
)
def test_no_effect_gives_the_nominal_false_positive_rate(tmp_path, cocog, task, session):
    toy_study(tmp_path, task, f"session: {{{session}}}", continua=4, levels=3)
    found = cocog("power", tmp_path, "--effect", 0, "--json").json
    rates = np.concatenate([curve["power"] for curve in found["curves"]])
    assert rates.mean() == pytest.approx(0.05, abs=0.008) and rates.max() < 0.075
    assert "nominal" in found["sentence"] and found["participants"] is None


def test_more_trials_need_fewer_participants(tmp_path, cocog):
    toy_study(tmp_path, continua=6)
    found = cocog("power", tmp_path, "--effect", 0.7, "--json").json
    own, half, double = (curve["power"][4] for curve in found["curves"])
    assert half < own < double and found["trials"] == 120
    assert f"needs {found['participants']} participants" in found["sentence"]
    assert (tmp_path / "results" / "power.png").read_bytes().startswith(b"\x89PNG")
