"""The manual says what the product does."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest
from huggingface_hub import constants

from cocog import Study
from screen import until
from toy import logged

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"


def test_the_reference_is_that_of_the_models():
    reference = runpy.run_path(str(DOCS / "make_pages.py"))["reference"]()
    assert (DOCS / "study-yaml.md").read_text(encoding="utf-8") == reference


def test_every_link_leads_to_a_file():
    for page in [ROOT / "README.md", *DOCS.rglob("*.md")]:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), (page.name, target)


@pytest.mark.parametrize("task", ["odd-one-out", "2afc"])
def test_real_photos_go_from_init_to_report_unedited(tmp_path, cocog, data, task):
    photos = some_photos(data, tmp_path / "photos", step=2)
    assert cocog("init", tmp_path, "--images", photos, "--task", task).code == 0
    assert cocog("bank", tmp_path).code == 0
    assert cocog("simulate", tmp_path, "--participants", 6).code == 0
    summary = cocog("analyze", tmp_path, "--json").json
    assert summary["participants"] == 6 and summary["trials"] == 6 * 42 * (
        4 if task == "2afc" else 3
    )
    assert summary["psychometrics"]["slope"]["low"] > 0
    assert summary["encoder"]["accuracy"] > summary["encoder"]["chance"] + 0.1


def test_the_tutorial_s_commands_work(tmp_path, monkeypatch, cocog, data, screen):
    text = (DOCS / "tutorial.md").read_text(encoding="utf-8")
    photos = some_photos(data, tmp_path / "photos", step=60)
    shutil.copy(data / "things/photos/bowl.webp", photos)
    monkeypatch.setattr("cocog._starter.PHOTOS_EACH", 1)
    monkeypatch.chdir(tmp_path)
    screen.environment["HF_HOME"] = constants.HF_HOME
    settings, said = tmp_path / "my-study/study.yaml", {}
    for language, block in re.findall(r"```(sh|yaml)\n(.*?)```", text, re.DOTALL):
        if language == "yaml":
            edited = re.sub(r"    - .*green.*\n", block, settings.read_text(encoding="utf-8"))
            settings.write_text(edited, encoding="utf-8")
            continue
        for _, name, *arguments in map(shlex.split, block.splitlines()):
            if name in ("doctor", "run"):
                screen.start(name, *arguments)
                if name == "run":
                    answer_some(screen, Study.open("my-study"))
                code, said[name], err = screen.finish()
            else:
                code, said[name], err = cocog(name, *arguments)
            assert code == 0, err
    assert "participants" in said["power"] and "007" in said["status"]
    assert "ok   display" in said["doctor"] and "ok   keyboard" in said["doctor"]
    assert "ok   models" in said["doctor"] and "FIX  refresh rate" in said["doctor"]
    assert "by 1 participants" in said["analyze"]
    assert (tmp_path / "my-bids/dataset_description.json").is_file()


def some_photos(data, folder, step):
    folder.mkdir()
    for photo in sorted((data / "things/photos").iterdir())[::step]:
        shutil.copy(photo, folder)
    return folder


def answer_some(screen, study):
    """Tap through the practice and a few main trials, then leave."""
    before = len(logged(study))
    screen.page()
    until(
        lambda: screen.do("key", "space", "Left", "sleep", 0.1) or len(logged(study)) > before + 7
    )
    screen.key("Escape")
