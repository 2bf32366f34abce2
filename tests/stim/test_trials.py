import numpy as np
import pytest

from cocog_stim.core.errors import CocogError
from cocog_stim.io.users.names import match_names
from cocog_stim.io.users.trials import read_choices

NAMES = ["pets/cat.jpg", "dog.png", "käse.jpg", "none"]
TIDY = "participant,task,query,option_1,option_2,option_3,chosen,rt"


@pytest.fixture
def read(tmp_path):
    def choices(text, stimuli=NAMES):
        (tmp_path / "trials.csv").write_text(text, encoding="utf-8")
        return read_choices(tmp_path / "trials.csv", stimuli)

    return choices


@pytest.mark.parametrize(
    "text",
    [
        "a,b,odd\n1,0,2\n3,2,0\n",
        "ODD;B;A\n2;0;1\n0;2;3\n",
        "1 0 2\n3 2 0\n",
        "1\t0\t2\r\n3\t2\t0",
        "1,0,2\n3,2,0\n",
        "Triplets\n1 0 2\n3 2 0\n",
        "1.000e+00 0.000e+00 2.000e+00\n3.000e+00 2.000e+00 0.000e+00\n",
        "a b odd\nDog cat käse\nnone ka\u0308se.JPG C:\\img\\pets\\cat.jpg\n",
        f"{TIDY}\n,Odd one out,,dog,cat,käse,KÄSE,1\n,odd-one-out,NA,none,käse,cat,cat.jpg,NA\n",
    ],
)
def test_every_form_gives_the_same_choices(read, text):
    choices = read(text)
    assert (choices.task, choices.participants) == ("odd-one-out", None)
    assert choices.triplets.tolist() == [[1, 0, 2], [3, 2, 0]]
    assert choices.votes.tolist() == [[0, 0, 1]] * 2


def test_votes_are_counts(read):
    choices = read("query,a,b,votes_a,votes_b\n0,1,2,3,0\n2,1,3,1,2\n", 4)
    assert (choices.task, choices.votes.tolist()) == ("2afc", [[3, 0], [1, 2]])


def test_only_answered_main_trials_that_are_not_excluded_count(read):
    choices = read(
        f"{TIDY},kind,excluded\n"
        "007,2AFC,cat,dog,none,,none,1,main,\n"
        "007,2afc,cat,dog,käse,NA,NA,NA,main,NA\n"
        "007,2afc,cat,dog,käse,,dog,1,Practice,\n"
        "8,2afc,cat,dog,käse,,dog,1,main,too fast\n"
        "Mu\u0308ller,2afc,dog,cat,käse,NA,cat,1,main,FALSE\n"
    )
    assert choices.triplets.tolist() == [[0, 1, 3], [1, 0, 2]]
    assert choices.votes.tolist() == [[0, 1], [1, 0]]
    assert choices.participants.tolist() == ["007", "Müller"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y,z\n0,1,2\n", "needs a header"),
        ("0 1 2 3\n1 2 3 0\n", "needs a header"),
        ("a,b,odd\n", "no answered trials"),
        ("a,b,odd\n1,2,3\n\n2,3,4\n", "row 4: 4 is out of range.*counts from 1"),
        ("a,b,odd\n1,2,-1\n", "row 2: -1 is out of range"),
        ("a,b,odd\n1,2,0.5\n", "'0.5' is not a row number"),
        ("a,b,odd\n1,2,1.000\n", "'1.000' is not a row number"),
        ("1 2\n1 2 3\n3 2 1\n", "row 1: a stimulus is missing"),
        ("a,b,odd\ncat,dog,none\ncat,dogg,none\n", "row 3: 'dogg'.*Did you mean 'dog.png'"),
        ("a,b,odd\ncat,dog,2\n", "'2' does not name"),
        ("a,b,odd\ncat,dog,CAT.jpg\n", "stands twice"),
        ("query;a;b;votes_a;votes_b\n0;1;2;1,234;3\n", "'1,234' in column 'votes_a' is ambiguous"),
        ("query,a,b,votes_a,votes_b\n0,1,2,0.5,3\n", "not a whole number"),
        ("query,a,b,votes_a,votes_b\n0,1,2,-1,3\n", "negative"),
        (f"{TIDY}\n1,2afc,cat,dog,käse,,cat,1\n", "row 2: `chosen` is none of"),
        (f"{TIDY}\n1,2afc,0,1,2,,1,1\n1,odd-one-out,,0,1,2,1,1\n", "row 3: the task changes"),
        (f"{TIDY},simulated\n1,2afc,0,1,2,,1,1,True\n2,2afc,0,1,2,,1,1,\n", "mixes simulated"),
    ],
)
def test_a_fault_is_named_with_its_row(read, text, message):
    with pytest.raises(CocogError, match=message):
        read(text)


def test_names_that_are_numbers_are_not_confused_with_rows(read, caplog):
    padded = ["001.jpg", "002.jpg", "003.jpg", "004.jpg"]
    assert read("a,b,odd\n001,002,003\n", padded).triplets.tolist() == [[0, 1, 2]]
    assert read("a,b,odd\n2,3,4\n", padded).triplets.tolist() == [[1, 2, 3]]
    assert read("a,b,odd\n2,0,1\n", ["0.png", "1.png", "2.png"]).triplets.tolist() == [[2, 0, 1]]
    assert not caplog.text
    with pytest.raises(CocogError, match=r"1 could be the stimulus named '001\.jpg', or 0-based"):
        read("a,b,odd\n1,2,3\n", padded)
    with pytest.raises(CocogError, match="'0' does not name"):
        read("a,b,odd\n0,1,2\n", padded)
    with pytest.raises(CocogError, match="'001' is not a row number"):
        read("a,b,odd\n001,002,003\n", 4)
    assert read("a,b,odd\n1,2,3\n", ["1", "2", "3", "4"]).triplets.tolist() == [[0, 1, 2]]
    assert "Numbers are read as names" in caplog.text
    assert read("a,b,odd\n1,2,3\n", ["2.jpg", "b", "c", "d"]).triplets.tolist() == [[1, 2, 3]]
    assert "Numbers are read as rows" in caplog.text


def test_the_closest_spelling_decides():
    names = ["a/cat.png", "b/cat.png", "Dog.png", "dog.png", "ox.jpg", "ox.png"]
    given = ["cat", "img/B/cat.png", "Dog.png", "DOG", "img/ox.png", "ox", ""]
    assert match_names(given, names).tolist() == [-1, 1, 2, -1, 5, -1, -1]


def test_pictures_from_two_folders_are_not_merged_silently(read, caplog):
    read("a,b,odd\nold/dog.png,cat,none\nnew/dog.png,cat,none\n")
    assert "'old/dog.png' and 'new/dog.png' are read as the same" in caplog.text


def test_real_files_agree_with_numpy(data):
    path = data / "things" / "test.csv"
    expected = np.loadtxt(path, delimiter=",", skiprows=1, dtype=int)
    choices = read_choices(path, 1854)
    assert np.array_equal(choices.triplets, expected[:, :3])
    assert np.array_equal(choices.participants.astype(int), expected[:, 3])
