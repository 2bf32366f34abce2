"""From a `pair` study to a calibrated comparison and a calibrated grid, on drawn creatures."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cocog import CocogError, Study
from cocog_run.selection.adaptive.advice import Observations
from cocog_run.selection.adaptive.difference import DifferenceLearner
from cocog_stim.bank.calibration import Calibration
from screen import colour, until
from toy import Scripted, logged, toy_study

ROOT = Path(__file__).parents[2]


def example(folder, name, more="analysis: {draws: 150}"):
    """An example study, made small."""
    text = (ROOT / "experiments" / f"{name}.yaml").read_text(encoding="utf-8")
    (folder / name).mkdir()
    small = text.replace("levels: 5", "levels: 3").replace("count: 3", "count: 1")
    (folder / name / "study.yaml").write_text(f"{small}{more}", encoding="utf-8")
    study = Study.open(folder / name)
    study.build_bank()
    return study


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    study = example(tmp_path_factory.mktemp("studies"), "pair")
    study.simulate(12)
    return study, study.analyze()


@pytest.mark.slow
def test_the_pair_task_checks_the_manipulation(pair):
    _, results = pair
    for asked, other in [("spiky", "striped"), ("striped", "spiky")]:
        steps = results.scales.steps(asked)
        assert steps[asked].low > 2 and steps[other].low < 0 < steps[other].high
        assert f"People saw “{asked}” rise" in results.summary["scales"]["headline"]
    blocks = results.trials.groupby("participant")["asked"].agg(
        lambda own: (own != own.shift()).sum()
    )
    assert set(blocks) == {2} and "Ho, Y.-X." in results.report.read_text(encoding="utf-8")


@pytest.mark.slow
def test_a_calibrated_grid_gives_the_exchange_rate(pair):
    more = "analysis: {draws: 150, calibration: ../pair}\nselection: {method: adaptive}"
    study = example(pair[0].folder.parent, "crossed", more)
    grid = study.bank.stimuli.query("role == 'grid'")
    middle = Calibration.open(pair[0].folder).levels("spiky", 3)
    assert sorted(set(grid["level_spiky"])) == pytest.approx(middle) and len(grid) == 9
    for concept in ("spiky", "striped"):
        assert np.corrcoef(grid[f"level_{concept}"], grid[f"true_{concept}"])[0, 1] > 0.97
    study.simulate(8)
    results = study.analyze()
    found, page = results.summary["crossed"], results.report.read_text(encoding="utf-8")
    [rate] = found["exchange_rates"]
    assert found["stronger"] == "spiky" and rate["low"] < 2 < rate["high"]
    assert [one["kind"] for one in found["differences"]] == ["concept", "calibrated"]
    assert "in the one picture" in found["headline"] and not results.summary["not_run"]
    assert (results.trials["selected_by"] == "adaptive").any() and "choice surface" in page
    assert "spaced by the answers of simulated observers" in page
    with pytest.raises(CocogError, match="simulated answers, and these answers are real"):
        list(Calibration.open(pair[0].folder).misfits(study.bank, simulated=False))


def test_a_person_is_told_each_question_and_it_is_logged(pair, screen, tmp_path):
    study = Study.open(
        shutil.copytree(pair[0].folder, tmp_path / "s", ignore=shutil.ignore_patterns("sessions"))
    )
    screen.start("run", study.folder, "--participant", "1", "--windowed")
    screen.page()
    until(
        lambda: (
            screen.do("key", "space", "sleep", 0.2)
            or colour(screen.grab(), 0, -0.488) == (116,) * 3
        )
    )
    until(lambda: screen.do("key", "Right", "sleep", 0.1) or logged(study))
    screen.key("Escape")
    first = logged(study)[0]
    assert screen.finish()[0] == 0 and first["chosen"] == first["options"][1] and first["asked"]
    person = Scripted()
    assert person.sit(study, "1").finished and person.screens.count("question") == 2


@pytest.mark.slow
@pytest.mark.usefixtures("short_chains")
def test_a_hypothesis_is_rehearsed_up_to_its_figures(tmp_path):
    settings = """session: {conditions: {x: , y: }, repeats: 3}
simulation: {conditions: {y: {RED: "0,2", green: 0.2, blue: 0.2}}}
analysis: {draws: 100, calibration: nowhere}"""
    study = toy_study(tmp_path, "odd-one-out", settings, slope=2)
    study.simulate(12)
    results = study.analyze()
    overall = results.comparison.of_kind("condition")[0]
    assert overall.larger == "x" and overall.low < 1.6 < overall.high
    assert "has no results yet" in results.summary["not_run"]["Calibration"]
    main = results.trials.query("kind == 'main'")
    assert (
        results.summary["psychometrics"]["probe_chosen"]
        == (main["chosen"] == main["trial"]).sum()
        > 0
    )
    figures = tmp_path / "results/figures"
    names = {path.stem for path in figures.iterdir()}
    assert {"slopes-by-concept", "differences", "profiles", "response-times", "curve-c1"} < names
    assert all(
        (figures / f"{name}.{end}").is_file() for name in names for end in ("svg", "png", "csv")
    )
    slopes = pd.read_csv(figures / "slopes-by-concept.csv", index_col="label")
    assert slopes.at["red", "value"] == pytest.approx(
        results.comparison.concepts["red"].slope.value
    )
    assert slopes["simulated"].all() and "simulated answers" in (
        figures / "curve-c1.svg"
    ).read_text("utf-8")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("bank: {continua: [{design: crossed, concept: spiky}]}", "two or three concepts"),
        ("bank: {continua: [{design: crossed, concept: [a, b], sham: yes}]}", "do not go together"),
        ("bank: {images: x, continua: [{design: crossed, concept: [a, b]}]}", "renderer: retouch"),
        ("simulation: {weights: {gren: 2}}", "Did you mean 'green'"),
        ("simulation: {conditions: {z: {red: 2}}}", "there is no 'z'"),
        ("selection: {method: adaptive, aim: difference}", "Only a crossed design"),
    ],
)
def test_bad_settings_are_named(tmp_path, settings, message):
    with pytest.raises(CocogError, match=message):
        toy_study(tmp_path, settings=settings).simulate(1)


def test_the_learner_sets_the_concepts_against_each_other():
    levels = np.array([[-1.0, -1], [1, -1], [-1, 1], [1, 1], [0, -1]])
    learner = DifferenceLearner("2afc", levels, np.array([[0, 4, 3], [0, 1, 2], [0, 1, 4]]))
    seen = Observations(np.tile([0, 1, 2], (40, 1)), np.arange(40) % 4 > 0)
    before = learner.advise(
        Observations(*(part[:0].astype(int) for part in seen)), np.ones(3, bool)
    )
    after = learner.advise(
        Observations(seen.triplets, seen.positions.astype(int)), np.ones(3, bool)
    )
    assert before.candidate == 1 and before.uncertainty == pytest.approx(8**0.5)
    assert -np.diff(after.state["effects"])[0] == pytest.approx(np.log(3), abs=0.05)


def test_version_1_of_a_calibration_opens_and_spaces_levels():
    found = Calibration.open(ROOT / "tests/formats/calibration-1")
    assert found.visible == ["spiky"] and np.median(found.steps("spiky")) == pytest.approx(
        4 / np.log(3)
    )
    assert found.levels("spiky", 3) == pytest.approx([-1, 1 / 3, 1], abs=1e-3)
    with pytest.raises(CocogError, match="did not surely see"):
        found.levels("striped", 3)
