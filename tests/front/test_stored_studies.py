"""Studies as version 1 stored them: settings, banks, logs and results. Never regenerate these."""

import shutil
from pathlib import Path

import pytest

from cocog import CocogError, Study
from toy import Scripted


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(Path(__file__).parents[1] / "formats" / "study-1", tmp_path / "stored")


def test_a_resumed_session_with_a_torn_line_opens_whole(stored):
    study = Study.open(stored / "choices")
    session = study.config.session
    assert (study.config.title, session.time_limit, session.keys) == ("007", 2.5, ("f", "g", "h"))
    study.bank.check_images()
    trials = study.trials()
    assert trials[["trial", "chosen", "position", "rt"]].to_numpy().tolist() == [
        ["practice-0", "f0-2", 1, 0.9458],
        ["practice-1", "f1-1", 1, 1.2262],
        ["c1-1", "c1-b", 1, 1.2164],
        ["catch-2", "f2-0", 2, 0.9862],
        ["c1-2", "c1-a", 3, 1.1207],
        ["c1-0", "c1-b", 3, 1.0051],
    ]
    assert list(trials["level"].dropna()) == [0, 1, -1] and set(trials["condition"]) == {"brief"}
    assert study.simulate(1) == ["simulated-002"]


def test_ratings_typed_features_and_results_open_whole(stored):
    assert list(Study.open(stored / "rating").trials()["value"] * 6) == pytest.approx([2, 5, 2])
    typed = Study.open(stored / "listing").trials()["typed"]
    assert typed[0] == "simulated feature b; simulated feature e"
    settings = "task: applicability\nitems: {words: [dog], listed_in: listing, min_participants: 1}"
    (stored / "study.yaml").write_text(settings, encoding="utf-8")
    assert len(Study.open(stored).build_bank().trials) == 7


def test_a_newer_bank_is_refused_by_name(stored):
    manifest = stored / "choices" / "bank" / "manifest.json"
    manifest.write_bytes(manifest.read_bytes().replace(b'"version": 1', b'"version": 2'))
    with pytest.raises(CocogError, match="cocog-bank version 2"):
        Study.open(stored / "choices").trials()


def test_a_map_and_a_blind_list_resume_as_they_were_planned(tmp_path):
    stored = shutil.copytree(Path(__file__).parents[1] / "formats/triplets-1", tmp_path / "s")
    for name, begun, following in [
        ("map", "map-3-6-8", ("p07.png", "p04.png", "p08.png")),
        ("blind", "catch-3", ("c1-a", "c2-0", "c2-1")),
    ]:
        study, person = Study.open(stored / name), Scripted()
        assert study.trials()["trial"].iloc[-1] == begun
        assert person.sit(study, "a").finished and person.seen[0].stimuli == following
