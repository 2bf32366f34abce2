"""The reports' templates and plots."""

import re
from pathlib import Path

import cocog_analysis
import cocog_stim
from cocog_stim.io import pages


def test_an_optional_sentence_does_not_run_into_the_next():
    """Jinja drops the line break after a tag, unless the tag ends in `+%}`."""
    files = [
        file
        for package in (cocog_analysis, cocog_stim)
        for file in Path(package.__file__).parent.rglob("*.html")
    ]
    joined = re.compile(r".*\.\{% end\w+ %\}\n[^<]")
    assert files
    assert [line for file in files for line in joined.findall(file.read_text("utf-8"))] == []


def test_plots_fall_back_on_the_computer_s_fonts_for_other_scripts(monkeypatch):
    installed = ["Comic Sans MS", "Noto Sans CJK JP", "Microsoft YaHei"]
    monkeypatch.setattr(pages.font_manager, "get_font_names", lambda: installed)
    monkeypatch.setattr(pages, "_other_scripts", pages._other_scripts.__wrapped__)
    with pages.plotting(1, 1) as figure:
        families = figure.text(0, 0, "被験者").get_fontfamily()
    assert families == ["DejaVu Sans", "Microsoft YaHei", "Noto Sans CJK JP", "sans-serif"]
