"""From a table as people hold it to the counts that `fit` takes."""

import re
import unicodedata
import warnings
from collections.abc import Hashable
from typing import Any

import numpy as np

from deephier._checks import Array, import_extra, within_limit
from deephier._paths import as_list, column_names, row_name
from deephier.inference.data.observations import MOST_COUNTED
from deephier.inference.data.totals import column_of_totals, rows_of_totals, sorting_keys

_MERGED = "If cells were merged, copy each label down, as with .replace('', None).ffill()."


def tally(
    table: Any, levels: Any, outcome: Any, *, trials: Any = None, repeats: Any = None
) -> Any:
    """Count each outcome in each group. It needs the extra `fit`.

    Counts may be text, as they are when a file is read with ``dtype=str``. Labels lose their
    outer spaces, and are otherwise kept as written. A count that is blank or not a whole number
    is an error, and so is a missing label above one that is present. There is a warning for a
    row or column that looks like a total, for any other blank, and for labels that differ only
    in case, spacing or type. A total of small counts cannot be told from chance, and may pass.

    Parameters
    ----------
    table : DataFrame
        From pandas or polars, or a pyarrow table.
    levels : column name, or a list of them
        The labels of the groups, the broadest first.
    outcome : column name, or a list of them
        One column that holds each row's outcome, or a list of columns that count each.
    trials : column name, optional
        The number of trials. `outcome` then names the column of hits.
    repeats : column name, optional
        How many observations each row stands for.

    Returns
    -------
    pandas.DataFrame
        Indexed by `levels`, with a column for each outcome. With `trials`, the columns are the
        hits and then the misses, whose name begins with "not".

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"shop": ["a", "b", "a"], "back": [1, 0, 2], "sold": [5, 9, 4]})
    >>> dh.tally(table, "shop", "back", trials="sold").to_dict("index")
    {'a': {'back': 3, 'not back': 6}, 'b': {'back': 0, 'not back': 9}}
    """
    levels, is_wide = _as_names(levels), isinstance(outcome, list | tuple) or np.ndim(outcome)
    outcomes = _as_names(outcome)
    if not levels or not outcomes or (trials is not None and len(outcomes) > 1):
        raise ValueError(
            "levels and outcome must each name a column or more, and with trials, outcome must "
            f"name one. Got {levels} and {outcomes}."
        )
    extras = [name for name in (trials, repeats) if name is not None]
    table = _select(table, [*levels, *outcomes, *extras])
    doubts: list[str] = []
    labels = {name: _read_labels(table, name, doubts) for name in levels}
    codes = np.stack([codes for codes, _ in labels.values()], axis=1)
    _, firsts, groups = np.unique(
        sorting_keys(codes)[-1], return_index=True, return_inverse=True
    )
    times = np.ones(len(table)) if repeats is None else _read_counts(table, repeats)

    if is_wide or trials is not None:
        names, cells = _read_columns(table, outcomes, trials)
        rows, columns = (x.ravel() for x in np.indices(cells.shape))
        amounts = (cells * times[:, None]).ravel()
    else:
        columns, names = _read_outcomes(table, outcome, doubts)
        rows = np.flatnonzero(columns >= 0)
        columns, amounts = columns[rows], times[rows]
    if amounts.sum() >= MOST_COUNTED:
        raise ValueError(f"the counts must add up to less than 2^53, got {amounts.sum():.3g}")
    within_limit(len(firsts) * len(names), "levels and outcome", "Is the outcome a number?")
    counts = np.zeros((len(firsts), len(names)), np.int64)
    np.add.at(counts, (groups[rows], columns), amounts.astype(np.int64))

    totals = np.arange(0)
    if is_wide or trials is not None:
        totals = rows_of_totals(codes, amounts.reshape(cells.shape))
    elif repeats is not None:
        totals = np.flatnonzero(np.isin(groups, rows_of_totals(codes[firsts], counts)))
    elif len(firsts) == len(table) and len(names) > 2 and all(map(_is_digits, names)):
        doubts.append(
            f"each group has one row, and the numbers in {outcome!r} are read as outcomes. If "
            "they are counts, pass trials, or a list of columns that count each outcome."
        )
    _check_rows(table, levels, codes, totals, doubts)
    if (is_wide or repeats is not None) and (total := column_of_totals(counts)) is not None:
        doubts.append(
            f"{names[total]!r} is the sum of the other outcomes. If it is a total, drop it."
        )
    for doubt in doubts:
        warnings.warn(doubt, stacklevel=2)

    pd = import_extra("pandas", "fit")
    index = pd.MultiIndex(
        [found for _, found in labels.values()], codes[firsts].T, names=levels
    )
    index = index if len(levels) > 1 else index.get_level_values(0)
    return pd.DataFrame(counts, index, pd.Index(names, tupleize_cols=False), copy=False)


def _as_names(given: Any) -> list[Hashable]:
    return list(given) if np.iterable(given) and not isinstance(given, str) else [given]


def _is_digits(label: Any) -> bool:
    return _gist(label).isdigit()


def _tidy(label: Any) -> Any:
    """Text in one spelling of its accents and spaces, or None if nothing is left."""
    if not isinstance(label, str):
        return label
    return " ".join(unicodedata.normalize("NFC", label).split()) or None


def _gist(label: Any) -> str:
    """A label without its case, its type, and whatever cannot be seen."""
    text = re.sub(r"(?<=\d)\.0+$", "", str(label)).casefold()
    return "".join(filter(str.isprintable, text)).replace(" ", "")


def _select(table: Any, names: list[Hashable]) -> Any:
    """These columns in pandas, without the rows that are blank in all of them."""
    pd = import_extra("pandas", "fit")
    if isinstance(table, pd.DataFrame):
        in_index = [name for name in table.index.names if name in set(names) - set(table)]
        table = table.reset_index(in_index).reset_index(drop=True) if in_index else table
    if (found := column_names("table", table)) is None:
        raise TypeError(f"table must be a DataFrame, got {type(table).__name__}")
    if len(set(names)) < len(names):
        raise ValueError(f"levels, outcome, trials and repeats must all differ, got {names}")
    headings = {_tidy(name): name for name in found} | {name: name for name in found}
    if missing := [name for name in names if name not in headings]:
        raise ValueError(
            f"table has no column {missing[0]!r}. It has {list(found)[:30]}. If those are not "
            "the file's headings, read it with another sep, or pass skiprows to skip a title."
        )
    columns = {name: table[headings[name]] for name in names}
    if not isinstance(table, pd.DataFrame):
        columns = {name: as_list("table", column) for name, column in columns.items()}
    table = pd.DataFrame(columns)
    for name in table.select_dtypes(["object", "string", "category"]):
        codes, distinct = pd.factorize(table[name])
        if (tidied := [_tidy(label) for label in distinct]) != list(distinct):
            table[name] = pd.Series([*tidied, None], dtype=object).to_numpy()[codes]
    return table[table.notna().any(axis=1)]


def _read_labels(table: Any, name: Hashable, doubts: list[str]) -> tuple[Array, Any]:
    """Each row's place among the sorted labels, or -1 for a blank."""
    codes, labels = import_extra("pandas", "fit").factorize(table[name], sort=True)
    seen: dict[str, Any] = {}
    for code, label in enumerate(labels.tolist()):
        if (twin := seen.setdefault(_gist(label), label)) is not label:
            doubts.append(
                f"column {name!r} has both {twin!r} and, in {_row(table, codes == code)}, "
                f"{label!r}. They count as two labels. If they are one, make them alike, as "
                "with .astype(str).str.lower()."
            )
            break
    return codes, labels


def _read_outcomes(table: Any, name: Hashable, doubts: list[str]) -> tuple[Array, list[Any]]:
    codes, labels = _read_labels(table, name, doubts)
    if (codes < 0).any():
        doubts.append(
            f"column {name!r} is blank in {_row(table, codes < 0)}. Such rows "
            f"({np.sum(codes < 0):,}) count for nothing. Drop them, or give them an outcome."
        )
    # These types list outcomes that may never have occurred.
    dtype, found = table[name].dtype, labels.tolist()
    names = [False, True] if dtype.kind == "b" else list(getattr(dtype, "categories", found))
    places = {label: place for place, label in enumerate(names)}
    return np.array([*(places[label] for label in found), -1])[codes], names


def _read_columns(table: Any, names: list[Any], trials: Any) -> tuple[list[Any], Array]:
    cells = np.stack([_read_counts(table, name) for name in names], axis=1)
    if trials is None:
        return names, cells
    if ((misses := _read_counts(table, trials) - cells[:, 0]) < 0).any():
        raise ValueError(
            f"{names[0]!r} must be at most {trials!r}, but is more in {_row(table, misses < 0)}"
            f". If {trials!r} counts the misses, pass outcome={[*names, trials]} and no trials."
        )
    return [*names, f"not {names[0]}"], np.c_[cells, misses]


def _read_counts(table: Any, name: Hashable) -> Array:
    pd, column = import_extra("pandas", "fit"), table[name]
    # Much of the world writes a thousand as 1.000, which must not pass for 1.
    is_unclear = column.dtype.kind == "O" and column.astype(str).str.contains(r"^[1-9].*\.000$")
    numbers = pd.to_numeric(column.astype(object), errors="coerce")
    counts = numbers.to_numpy(float, na_value=np.nan)
    is_count = np.isfinite(counts) & (counts >= 0) & (np.floor(counts) == counts)
    if not (is_bad := ~is_count | np.asarray(is_unclear)).any():
        return counts
    value, number = column[is_bad].tolist()[0], counts[is_bad][0]
    if pd.isna(value):
        value, cure = None, "If it means none, write 0. If it is unknown, drop the row."
    elif np.isnan(number) or is_count[is_bad][0]:
        cure = (
            "Write it in digits alone, with no separator of thousands. Drop a row of units or "
            "notes, and one whose count is not known."
        )
    elif np.isfinite(number) and 0 < abs(number - round(number)) < 1e-6:
        cure = "That is a rounding error, so use .round()."
    else:
        cure = (
            "The model needs what was counted, and takes no weights or shares. Multiply a "
            "share by its total, and use .round()."
        )
    raise ValueError(
        f"column {name!r} must hold whole numbers of at least 0, but {_row(table, is_bad)} is "
        f"{'blank' if value is None else repr(value)}. {cure}"
    )


def _check_rows(
    table: Any, levels: list[Hashable], codes: Array, totals: Array, doubts: list[str]
) -> None:
    is_heading = np.all([table[name].astype(object).isin([name]) for name in table], axis=0)
    if is_heading.any() and isinstance(levels[0], str):
        doubts.append(f"{_row(table, is_heading)} repeats the headings. Drop such rows.")
    is_blank = codes < 0
    is_blank[totals] = False
    if len(totals):
        named = (
            f"{row_name(table, i)} {tuple(table[levels].iloc[i].dropna())}" for i in totals[:3]
        )
        doubts.append(
            f"some rows ({len(totals):,}) equal the sum of others, so they look like totals, "
            f"which would count twice: {', '.join(named)}. Drop them if they are."
        )
    for k, name in enumerate(levels):
        if (has_gap := (codes[:, k] < 0) & (codes[:, k:] >= 0).any(axis=1)).any():
            raise ValueError(
                f"column {name!r} is blank in {_row(table, has_gap)}, above a label that is "
                f"present. {_MERGED} Drop a row of totals. Name any other blank, as 'unknown'."
            )
    if is_blank.any():
        k = int(is_blank.any(axis=0).argmax())
        doubts.append(
            f"column {levels[k]!r} is blank in {_row(table, is_blank[:, k])}. Rows with a "
            f"blank ({is_blank.any(axis=1).sum():,}) count for the level above. If they are "
            f"totals, drop them. {_MERGED} To make them a group, name the blank, as 'unknown'."
        )


def _row(table: Any, is_meant: Array) -> str:
    return row_name(table, int(np.argmax(is_meant)))
