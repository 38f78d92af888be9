"""Tables as people hold them: each gives the clean table's counts, or names its fault."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import deephier as dh
from book._tools.memory import peak_bytes
from deephier.inference.data.totals import rows_of_totals

pytestmark = pytest.mark.filterwarnings("error")

LEVELS, BOTH = ["region", "store"], ["returned", "kept"]
ROWS = [
    ("East", "a", 12, 188),
    ("East", "b", 30, 270),
    ("East", "c", 7, 143),
    ("West", "d", 41, 359),
    ("West", "e", 125, 1480),
]
CLEAN = pd.DataFrame(ROWS, columns=LEVELS + BOTH)
COUNTS = CLEAN.set_index(LEVELS)
LONG = CLEAN.melt(LEVELS, var_name="fate", value_name="n")
EAST, WEST, ALL = (49, 601), (166, 1839), (215, 2440)


def with_rows(*rows):
    return pd.DataFrame([*ROWS, *rows], columns=CLEAN.columns, dtype=object)


def is_clean(counts):
    return counts[BOTH].to_dict("index") == COUNTS.to_dict("index")


@pytest.mark.parametrize(
    "convert",
    [
        lambda t: t,
        lambda t: t.astype(str),
        lambda t: t.astype("category"),
        lambda t: t.convert_dtypes(),
        lambda t: t.convert_dtypes(dtype_backend="pyarrow"),
        lambda t: t.set_index(LEVELS),
        lambda t: t.set_index("region", drop=False).set_index("store", append=True),
        lambda t: t.sample(frac=1, random_state=0),
        lambda t: t.reindex(range(-2, len(t) + 2)),  # empty rows
        lambda t: (" " + t.astype(str) + "\u00a0").rename(columns=" {} ".format),
        pl.from_pandas,
        pyarrow.Table.from_pandas,
    ],
)
def test_every_form_gives_the_same_counts(convert):
    each = LONG.loc[LONG.index.repeat(LONG["n"])].reset_index(drop=True)
    assert is_clean(dh.tally(convert(CLEAN), LEVELS, BOTH))
    assert is_clean(dh.tally(convert(LONG), LEVELS, "fate", repeats="n"))
    assert is_clean(dh.tally(convert(each), LEVELS, "fate"))
    sold = CLEAN.assign(sold=CLEAN["returned"] + CLEAN["kept"])
    counts = dh.tally(convert(sold), LEVELS, "returned", trials="sold")
    assert list(counts) == ["returned", "not returned"] and counts.index.names == LEVELS
    assert is_clean(counts.set_axis(BOTH, axis=1))


@settings(max_examples=40, deadline=None)
@given(
    st.lists(st.tuples(*[st.sampled_from(x) for x in ("ab", [3, 10, 1], "xyz")]), min_size=1)
)
def test_it_agrees_with_a_crosstab(rows):
    table = pd.DataFrame(rows, columns=[*LEVELS, "fate"])
    found = dh.tally(table, LEVELS, "fate")
    expected = pd.crosstab([table[name] for name in LEVELS], table["fate"])
    pd.testing.assert_frame_equal(found, expected.rename_axis(columns=None))


def test_one_level_may_be_a_name_and_unseen_outcomes_keep_their_columns():
    table = pd.DataFrame({"shop": ["a", "b"], "sold": [False, False]})
    assert dh.tally(table, "shop", "sold").to_dict("list") == {False: [1, 1], True: [0, 0]}
    table["sold"] = pd.Categorical(["y", "y"], ["y", "n"])
    counts = dh.tally(table, "shop", "sold")
    assert counts.index.name == "shop" and counts.sum().to_dict() == {"y": 2, "n": 0}
    assert dh.tally(table[:0], "shop", "sold").shape == (0, 2)


@pytest.mark.parametrize(
    ("value", "words"),
    [
        *((blank, "is blank.*write 0") for blank in (None, np.nan, "", " ")),
        *((text, f"is '{text}'.*digits alone") for text in ("1,480", "<10", "items", "1.000")),
        (7.000000000000001, "rounding error"),
        *((number, "no weights or shares") for number in (2.5, "0.31", -1, np.inf)),
    ],
)
def test_a_count_that_is_no_count_names_its_row_and_column(value, words):
    with pytest.raises(ValueError, match=f"column 'kept'.* row 5 .*{words}"):
        dh.tally(with_rows(("West", "f", 1, value)), LEVELS, BOTH)


@pytest.mark.parametrize(
    ("rows", "found"),
    [
        ([("Grand Total", None, *ALL)], 1),
        ([("Gesamt", "Gesamt", *ALL)], 1),
        ([(None, None, *ALL)], 1),
        ([("East", "Σ", *EAST), ("West", "Σ", *WEST)], 2),
        ([("East", None, *EAST), ("West", None, *WEST), (None, None, *ALL)], 3),
        ([("East", "all", *EAST), ("West", "all", *WEST), ("all", "all", *ALL)], 3),
        ([("East Σ", "Σ", *EAST), ("West Σ", "Σ", *WEST), ("Σ", "Σ", *ALL)], 3),
        ([("East Total", None, *EAST), ("West Total", None, *WEST)], 2),
    ],
)
@pytest.mark.parametrize("form", ["wide", "reversed", "long", "trials"])
def test_a_row_of_totals_is_named_whatever_it_is_called(rows, found, form):
    table = with_rows(*rows)[:: -1 if form == "reversed" else 1]
    arguments = {"outcome": BOTH}
    if form == "long":
        table = table.melt(LEVELS, var_name="fate", value_name="n")
        arguments = {"outcome": "fate", "repeats": "n"}
        found *= 2
    if form == "trials":
        table["kept"] += table["returned"]
        arguments = {"outcome": "returned", "trials": "kept"}
    with pytest.warns(UserWarning, match=rf"\({found}\) equal the sum.* 5\b") as caught:
        dh.tally(table, LEVELS, **arguments)
    assert len(caught) == 1 and caught[0].filename == __file__


def test_other_totals():
    with pytest.warns(UserWarning, match="row 5"):  # in a column that is no level
        dh.tally(with_rows(("East", "Σ", *EAST)), "region", BOTH)
    with pytest.warns(UserWarning, match="'store' is blank in row 5.*totals"):
        dh.tally(with_rows(("East Total", None, 50, 601)), LEVELS, BOTH)  # no exact sum
    with pytest.warns(UserWarning, match="'Summe' is the sum of the other outcomes"):
        dh.tally(CLEAN.assign(Summe=CLEAN[BOTH].sum(axis=1)), LEVELS, [*BOTH, "Summe"])
    small = [
        (r, s, *n)
        for r in "uvwxyz"
        for s, n in zip("abΣ", [(0, 2), (1, 1), (1, 3)], strict=True)
    ]
    with pytest.warns(UserWarning, match=r"\(6\) equal the sum"):
        dh.tally(pd.DataFrame(small, columns=CLEAN.columns), LEVELS, BOTH)


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(3,), (5,), (4, 3), (40, 3), (3, 3, 3), "ragged"])
@pytest.mark.parametrize(("size", "spread"), [(2, 0), (6, 1), (30, 1), (200, 2)])
@pytest.mark.parametrize("shares", [[0.02, 0.98], [0.3, 0.3, 0.4]])
def test_under_one_clean_table_in_a_hundred_is_suspected(shape, size, spread, shares):
    ragged = [(i, j) for i in range(30) for j in range(1 + i % 2)]
    codes = np.array(ragged if shape == "ragged" else list(np.ndindex(shape)))
    rng, alarms = np.random.default_rng(0), 0
    for _ in range(400):
        sizes = rng.poisson(size * rng.lognormal(0, spread, len(codes)))
        alarms += len(rows_of_totals(codes, rng.multinomial(sizes, shares))) > 0
    assert alarms < 4


def test_repeated_headings_and_counts_given_as_outcomes_are_named():
    joined = pd.DataFrame([("a", "x"), ("shop", "fate"), ("b", "y")], columns=["shop", "fate"])
    with pytest.warns(UserWarning, match="row 1 repeats the headings"):
        dh.tally(joined, "shop", "fate")
    for table in (CLEAN, CLEAN.astype(str), CLEAN.astype({"returned": float})):
        with pytest.warns(UserWarning, match="'returned' are read as outcomes.*pass trials"):
            dh.tally(table, LEVELS, "returned")


def test_merged_cells_are_named():
    merged = CLEAN.assign(region=["East", "", "", "West", ""])
    with pytest.raises(ValueError, match=r"'region' is blank in row 1, above.*merged.*ffill"):
        dh.tally(merged, LEVELS, BOTH)
    with pytest.warns(UserWarning, match=r"'region' is blank in row 1.*merged"):
        dh.tally(merged, "region", BOTH)
    assert is_clean(dh.tally(merged.replace("", None).ffill(), LEVELS, BOTH))


@pytest.mark.slow
def test_a_last_blank_ends_the_path_and_a_blank_outcome_counts_for_nothing():
    with pytest.warns(UserWarning, match="count for the level above"):
        counts = dh.tally(with_rows(("East", "", 1, 2)), LEVELS, BOTH)
    fitted = dh.fit(dh.BetaChain(0.1, 20), counts.index, counts=counts, sweeps=100, rng=0)
    assert len(fitted.summary("store")) == 10 and fitted.summary(1)["total"].iloc[0] == 653
    table = pd.DataFrame({"shop": list("aab"), "fate": ["x", None, "y"]}, index=[7, 8, 9])
    with pytest.warns(UserWarning, match=r"blank in row 1 \(index 8\).*\(1\) count for"):
        assert dh.tally(table, "shop", "fate").sum().sum() == 2


@pytest.mark.parametrize("column", ["shop", "fate"])
@pytest.mark.parametrize(
    "twins",
    [
        ("Yes", "yes"),
        (7, "7"),
        (7.0, "7"),
        ("A 1", "A1"),
        ("ß", "SS"),
        ("1", "1.0"),
        ("a", "a\u200b"),
    ],
)
def test_labels_that_nearly_match_are_named(column, twins):
    table = pd.DataFrame({"shop": "a", "fate": "x"} | {column: twins})
    with pytest.warns(UserWarning, match=f"column '{column}' has both.*in row") as caught:
        assert dh.tally(table, "shop", "fate").size == 2
    assert caught[0].filename == __file__


def test_spaces_and_accents_have_one_spelling_and_all_else_is_kept():
    shops = ["Caf\u00e9 X", "Cafe\u0301\u00a0X ", "1.1", "1.10", "007", "7", "NA"]
    counts = dh.tally(pd.DataFrame({"shop": shops, "fate": "None"}), "shop", "fate")
    assert counts["None"].to_dict() == dict.fromkeys(shops[2:], 1) | {shops[0]: 2}


@pytest.mark.parametrize(
    ("arguments", "options", "words"),
    [
        (("shop", BOTH), {}, r"no column 'shop'. It has \['region', 'store'.*skiprows"),
        (([], BOTH), {}, "levels and outcome must each name"),
        ((LEVELS, BOTH), {"trials": "kept"}, "with trials, outcome must name one"),
        ((LEVELS, "store"), {}, "must all differ"),
        ((LEVELS, "kept"), {"trials": "returned"}, r"more in row 0.*outcome=\['kept', 'ret"),
    ],
)
def test_bad_arguments_are_named(arguments, options, words):
    with pytest.raises(ValueError, match=words):
        dh.tally(CLEAN, *arguments, **options)


def test_what_is_no_table_or_too_much_to_count_is_refused():
    with pytest.raises(TypeError, match="table must be a DataFrame, got str"):
        dh.tally("file.csv", LEVELS, BOTH)
    with pytest.raises(ValueError, match=r"less than 2\^53"):
        dh.tally(with_rows(("West", "f", 1, 1e30)), LEVELS, BOTH)


def test_memory_follows_the_counts():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers([10, 50, 300], size=(200_000, 3)), columns=[*LEVELS, "x"])
    assert peak_bytes(lambda: dh.tally(table, LEVELS, "x")) < 40e6
