"""The reports' templates."""

import re
from pathlib import Path

import cocog_analysis
import cocog_stim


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
