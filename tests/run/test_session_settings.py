"""Units, and what a condition can change."""

import pytest

from cocog import CocogError
from cocog._config import read_config
from cocog_run.selection.fixed import Schedule
from cocog_run.session.session import Session
from cocog_run.session.trials import Answered, Response, Trial
from cocog_run.settings import SessionSettings
from toy import toy_study


@pytest.fixture
def read(tmp_path):
    def config(text):
        (tmp_path / "study.yaml").write_text(text, encoding="utf-8")
        return read_config(tmp_path / "study.yaml")

    return config


@pytest.mark.parametrize("text", ["200 ms", "200MS", "0.2 s", "'0,2 s'", "0.2", "'0,2'"])
def test_a_time_may_have_a_unit(read, text):
    session = read(
        f"session: {{fixation: {text}, conditions: {{a: {{duration: {text}}}}}}}"
    ).session
    assert session.fixation == session.under("a", "2afc").duration == 0.2


def test_an_implausible_time_is_asked_about_but_an_old_log_opens(read):
    with pytest.raises(CocogError, match=r"session\.duration: .* Write 200 ms, or 200 s"):
        read("session: {duration: 200}")
    session = read("session: {duration: 200 s, time_limit: 120}").session
    assert (session.duration, session.time_limit) == (200, 120)
    assert SessionSettings(**session.model_dump(mode="json")) == session


def test_a_share_may_be_a_percentage(read):
    rule = "analysis:\n  exclusions:\n    min_catch_accuracy: "
    for text in ("80%", "80 %", "0.8"):
        assert read(rule + text).analysis.exclusions.min_catch_accuracy == 0.8
    for text, said in [("80", "Did you mean 80%"), ("120%", "less than or equal to 1")]:
        with pytest.raises(CocogError, match=said):
            read(rule + text)


@pytest.mark.parametrize(
    ("more", "ending"),
    [
        ("", "Or click your answer."),
        (", how_to_answer: Tasten", "Tasten"),
        (", how_to_answer: ''", "Wähle"),
    ],
)
def test_own_instructions_are_followed_by_how_to_answer(read, more, ending):
    session = read(f"session: {{text: {{instructions: Wähle{more}}}}}").session
    told = session.under("", "2afc").text.instructions
    assert told.startswith("Wähle") and told.endswith(ending) and ("←" in told) == (not more)


def test_one_condition_can_go_without_practice_feedback(read):
    session = read("session: {conditions: {told: , untold: {practice_feedback: no}}}").session
    answer = Answered(Trial("p", "2afc", ("a", "b"), "q", "practice", "b"), Response(0, 1.0))
    told, untold = (session.under(name, "2afc") for name in session.conditions)
    assert Session(Schedule([]), told).feedback(answer)
    assert not Session(Schedule([]), untold).feedback(answer)
    assert "feedback" not in untold.text.after_practice


def test_a_window_in_degrees_needs_the_monitor(tmp_path, cocog):
    toy_study(tmp_path, settings="session: {size_degrees: 5}")
    outcome = cocog("run", tmp_path, "--participant", "a")
    assert outcome.code == 2 and "needs monitor.width_cm" in outcome.err
