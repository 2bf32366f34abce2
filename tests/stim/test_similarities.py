import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cocog_stim.core.errors import CocogError
from cocog_stim.io.users import ratings
from cocog_stim.io.users.similarities import read_similarities

NAMES = ["dog", "cat", "elephant", "donkey"]
UPPER = [0.5, 0.1, 0.6, 0.3, 0.7, 0.2]
SQUARE = (
    ",dog,cat,elephant,donkey/dog,1,.5,.1,.6/cat,.5,1,.3,.7/elephant,.1,.3,1,.2/donkey,.6,.7,.2,1"
)
LONG = "dog,cat,.5/dog,elephant,.1/donkey,dog,.6/cat,elephant,.3/cat,donkey,.7/elephant,donkey,.2"
LOWER = "dog/cat,.5/elephant,.1,.3/donkey,.6,.7,.2"
HEAD = ",dog,cat,elephant,donkey/"
FORMS = {
    "square": SQUARE,
    "corner": "animal" + SQUARE,
    "no corner": SQUARE[1:],
    "title and note": "Mean ratings/Study 2, 2024//" + SQUARE + "//N = 19",
    "semicolons": SQUARE.replace(",", ";").replace(".", "0,"),
    "tabs": SQUARE.replace(",", "\t"),
    "indented": "," + SQUARE.replace("/", "/,"),
    "rows in another order": HEAD
    + "CAT,.5,1,.3,.7/donkey,.6,.7,.2,1/dog,1,.5,.1,.6/elephant,.1,.3,1,.2",
    "names above": HEAD[1:] + "1,.5,.1,.6/.5,1,.3,.7/.1,.3,1,.2/.6,.7,.2,1",
    "names left": SQUARE.removeprefix(HEAD),
    "lower": HEAD + "dog,1/cat,.5,1/elephant,.1,.3,1/donkey,.6,.7,.2,1",
    "lower, no diagonal": HEAD + LOWER,
    "lower, names left": LOWER,
    "lower, as R prints": ",dog,cat,elephant/cat,.5/elephant,.1,.3/donkey,.6,.7,.2",
    "lower, dashes": HEAD + "dog,-/cat,.5,-/elephant,.1,.3,-/donkey,.6,.7,.2,-",
    "upper": HEAD + "dog,1,.5,.1,.6/cat,,1,.3,.7/elephant,,,1,.2/donkey,,,,1",
    "upper, NA": HEAD + "dog,NA,.5,.1,.6/cat,NA,NA,.3,.7/elephant,NA,NA,NA,.2/donkey,NA,NA,NA,NA",
    "upper, zeros": HEAD + "dog,0,.5,.1,.6/cat,0,0,.3,.7/elephant,0,0,0,.2/donkey,0,0,0,0",
    "upper, short": ",cat,elephant,donkey/dog,.5,.1,.6/cat,,.3,.7/elephant,,,.2",
    "upper, pushed left": HEAD + "dog,1,.5,.1,.6/cat,1,.3,.7/elephant,1,.2/donkey,1",
    "bare": "1,.5,.1,.6/.5,1,.3,.7/.1,.3,1,.2/.6,.7,.2,1",
    "bare, spaces": "1 .5 .1 .6/.5 1 .3 .7/.1 .3 1 .2/.6 .7 .2 1",
    "bare lower, no diagonal": ".5/.1,.3/.6,.7,.2",
    "numbered by pandas": ",0,1,2,3/0,1,.5,.1,.6/1,.5,1,.3,.7/2,.1,.3,1,.2/3,.6,.7,.2,1",
    "long": "a,b,similarity/" + LONG,
    "long, other names": "Ratings//Word 1,Word 2,Rating/" + LONG,
    "long, unknown names": "Tier,Anderes,Wert/" + LONG,
    "long, no header": LONG,
    "long, with selves and gaps": "a,b,similarity/" + LONG + "/cat,cat,1/dog,cat,NA",
    "long, numbers": "i,j,value/0,1,.5/0,2,.1/0,3,.6/1,2,.3/1,3,.7/2,3,.2",
}


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "s.csv").write_text(text.replace("/", "\n") + "\n", encoding="utf-8")
        return read_similarities(tmp_path / "s.csv", **options)

    return read


def upper(found, names=NAMES):
    order = np.argsort(found.rows_in(names, "the features"))
    return found.matrix[np.ix_(order, order)][np.triu_indices(len(order), 1)]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_values(read, form):
    assert upper(read(FORMS[form])) == pytest.approx(UPPER)


@given(st.integers(3, 9), st.integers(0, 10**6), st.sampled_from(["both", "upper", "lower"]))
def test_ratings_with_gaps_survive_a_matrix_file(tmp_path_factory, size, seed, half):
    rng = np.random.default_rng(seed)
    values = np.where(rng.random((size, size)) < 0.3, np.nan, rng.integers(1, 8, (size, size)))
    values[0, 1] = 4
    above = np.triu(np.ones((size, size), bool), 1)
    matrix = np.where(above, values, values.T)
    np.fill_diagonal(matrix, np.nan)
    shown = np.where({"both": True, "upper": above, "lower": above.T}[half], matrix, np.nan)
    names = [f"thing {n}" for n in range(size)]
    path = tmp_path_factory.mktemp("matrix") / "s.csv"
    pd.DataFrame(shown, names, names).to_csv(path)
    found = read_similarities(path, scale=(1, 7))
    assert found.names == names
    np.testing.assert_allclose(found.matrix, (matrix - 1) / 6)


def test_a_workbook_reads_like_a_text_file(read, tmp_path):
    pd.DataFrame(read(SQUARE).matrix, NAMES, NAMES).to_excel(tmp_path / "s.xlsx")
    assert upper(read_similarities(tmp_path / "s.xlsx")) == pytest.approx(UPPER)


def test_each_rater_counts_once_however_often_they_rated_a_pair(read):
    found = read("rater,a,b,rating/1,x,y,1/1,y,x,1/1,x,y,4/2,X,y,6/2,y,z,7", scale=(1, 7))
    assert found.raters == 2
    assert upper(found, list("xyz")) == pytest.approx([0.5, np.nan, 1], nan_ok=True)


def test_a_study_s_own_table_loses_its_practice_catch_and_excluded_rows(read):
    rows = "1,main,x,y,.2,,True/1,practice,x,p,1,,True/1,catch,y,y,0,,True/2,main,x,y,1,fast,True"
    found = read("participant,kind,option_1,option_2,value,excluded,simulated/" + rows)
    assert (found.names, found.matrix[0, 1], found.simulated) == (["x", "y"], 0.2, True)


def test_distances_are_turned_round(read):
    found = read(",x,y,z/x,0,2,10/y,2,0,5/z,10,5,0", scale=(0, 10), dissimilarities=True)
    assert upper(found, list("xyz")) == pytest.approx([0.8, 0, 0.5])


def test_without_a_scale_the_values_span_0_to_1(read):
    found = read(",x,y,z/x,0,20,100/y,20,0,40/z,100,40,0", scale=None, dissimilarities=True)
    assert upper(found, list("xyz")) == pytest.approx([1, 0, 0.75])


def test_raters_may_have_rated_different_stimuli(tmp_path):
    (tmp_path / "one.csv").write_text("a,b,similarity\nx,y,0.2\n", encoding="utf-8")
    (tmp_path / "two.csv").write_text(",z,y,x\nz,,1,\ny,,,0.4\nx,,,\n", encoding="utf-8")
    (tmp_path / "~$two.xlsx").write_bytes(b"Excel's lock")
    found = read_similarities([tmp_path, tmp_path / "one.csv"])
    assert found.raters == 2
    assert upper(found, list("xyz")) == pytest.approx([0.3, np.nan, 1], nan_ok=True)


def test_the_leuven_raters_average_to_the_published_means(data):
    raters = read_similarities(data / "leuven" / "mammal_raters", scale=(0, 20))
    means = read_similarities(data / "leuven" / "mammal_similarities.csv")
    assert raters.raters == 19
    assert upper(raters, means.names) == pytest.approx(upper(means, means.names))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (SQUARE.replace("cat,.5", "cat,.9"), {}, "row 2: .*not symmetric: 'dog' and 'cat'"),
        (SQUARE.replace(".7", "7"), {}, "row 3: 7 for 'cat' and 'donkey' is off the scale"),
        ("a,b,sim/x,y,3/x,z,-99", {"scale": (1, 7)}, "row 3: -99 .* leave missing pairs empty"),
        (SQUARE.replace(",1", ",0"), {}, "looks like distances.*--dissimilarities"),
        (",x,y,z/x,0,2,10/y,2,0,5/z,10,5,0", {}, "looks like distances"),
        ("a,b,distance/" + LONG, {}, "'distance' holds distances"),
        (SQUARE, {"dissimilarities": True}, "looks like similarities"),
        (SQUARE.replace("/donkey", "/donky"), {}, "no row is called 'donkey'.*'donky'"),
        (SQUARE.replace("cat", "dog"), {}, "'dog' stands twice"),
        (SQUARE.replace("1,.3", "1,high"), {}, "row 3: 'high' .* is not a number"),
        ("1,.5,.1/.5,1,.3", {}, "2 rows of up to 3 values"),
        ("just some words", {}, "holds no matrix"),
        ("a,b,similarity", {}, "holds no ratings"),
        ("a,b,similarity/x,,1", {}, "row 2: a stimulus's name is missing"),
        ("a,b,sim,simulated/x,y,1,True/x,z,1,False", {}, "mixes simulated and real"),
        (SQUARE, {"scale": (7, 1)}, "lowest and then the highest"),
    ],
)
def test_a_bad_file_gets_a_message_that_names_the_cause(read, text, options, message):
    with pytest.raises(CocogError, match=message):
        read(text, **options)


def test_names_are_matched_among_more_stimuli_or_refused_with_a_hint(read):
    found = read(SQUARE)
    known = ["ant", "Donkey.png", "elephant", "CAT", "pets/dog.jpg"]
    assert found.rows_in(known, "f.csv").tolist() == [4, 3, 2, 1]
    with pytest.raises(CocogError, match=r"of f\.csv: 'elephant'\. Did you mean 'elefant'"):
        found.rows_in(["dog", "cat", "elefant", "donkey"], "f.csv")
    with pytest.raises(CocogError, match="names no stimuli, and has 4"):
        read(FORMS["bare"]).rows_in(known, "f.csv")
    with pytest.raises(CocogError, match="name the same stimulus"):
        read("a,b,sim/dog,cat,1/dog.png,cat,0").rows_in(NAMES, "f.csv")


def test_too_many_stimuli_are_refused(read, monkeypatch):
    monkeypatch.setattr(ratings, "MAX_STIMULI", 3)
    with pytest.raises(CocogError, match="limit of 3 stimuli"):
        read(SQUARE)
