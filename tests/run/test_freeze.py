"""`cocog freeze`, and the departures that follow it."""

import shutil
from pathlib import Path

import pytest

from cocog import Study
from toy import Scripted, toy_study

PLAN = "session: {repeats: 1, conditions: {a: , b: }}\nanalysis: {exclusions: {max_too_fast: 20%}}"


def edited(folder, settings):
    (folder / "study.yaml").write_text(f"task: 2afc\n{settings}", encoding="utf-8")
    return Study.open(folder)


@pytest.mark.slow
def test_the_plan_is_written_once_and_each_departure_is_listed(tmp_path, cocog, monkeypatch):
    def departures():
        told = cocog("status", tmp_path, "--json").json["departures"]
        return [one.partition(": ")[2] for one in told]

    study = toy_study(tmp_path, settings=PLAN, continua=1)
    assert "--participants N" in cocog("freeze", tmp_path).err
    assert cocog("freeze", tmp_path, "--participants", 1).code == 0
    assert "frozen.json exists" in cocog("freeze", tmp_path, "--participants", 2).err
    text = (tmp_path / "preregistration.txt").read_text(encoding="utf-8")
    for part in (study.bank.hash, "max_too_fast: 0.2", "conditions a, b", "5 main", "Nobody had"):
        assert part in text
    Scripted().sit(study, "1")
    assert departures() == []
    changed = edited(tmp_path, PLAN.replace("20%", "30%").replace("b: }", "b: , c: }, fixation: 1"))
    assert set(departures()) == {
        "session.fixation was 0.5 and is 1.0.",
        "session.conditions.c was not there and is a condition.",
        "analysis.exclusions.max_too_fast was 0.2 and is 0.3.",
    }
    assert "session.fixation was 0.5" in cocog("simulate", tmp_path, "--participants", 1).err
    Scripted().sit(changed, "2")
    study = edited(tmp_path, PLAN)
    assert {"2 ran with session.fixation 1.0.", "2 people began, and 1 were planned."} < set(
        departures()
    )
    monkeypatch.setattr("cocog_analysis.pipeline._fit", lambda context, summary: None)
    assert "2 ran with session.fixation" in study.analyze().report.read_text(encoding="utf-8")


def test_a_plan_of_version_1_still_holds(tmp_path, cocog):
    """Never regenerate the stored file."""
    formats = Path(__file__).parents[1] / "formats"
    folder = shutil.copytree(formats / "online-1", tmp_path / "study")
    shutil.copy(formats / "frozen-1/frozen.json", folder)
    assert cocog("status", folder, "--json").json["departures"] == []
    edited(folder, "seed: 3")
    assert "seed was 0 and is 3" in cocog("status", folder).out
