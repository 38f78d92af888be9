"""The page of models, run in each tool as it is printed, and against the stored runs."""

import shutil
from functools import partial

import numpy as np
import pandas as pd
import pytest

import deephier as dh
from book._tools.contents import ROOT, prose, python_blocks
from book._tools.stored import summaries
from book._tools.stored.__main__ import RUNS
from book._tools.stored.methods import (
    MODELS,
    flight_counts,
    with_deephier,
    with_jags,
    with_pymc,
    with_stan,
)
from deephier import datasets

STORED = datasets.sampler_runs()
EXACT, IN_FLOAT64 = STORED.loc["the grid"], STORED.loc["the grid, in float64"]
DATA, *CALLS = python_blocks((ROOT / "book" / "models.md").read_text("utf-8"))


def pasted(*files):
    names = {}
    for file in ("nodes.py", *files):
        exec((MODELS / file).read_text("utf-8"), names)
    exec(DATA, names)
    return names


def call(word):
    return next(block for block in CALLS if word in block)


@pytest.mark.parametrize(
    ("file", "word", "shorter", "read"),
    [
        ("pymc_censored.py", "run_pymc", {}, lambda x: x["trace"].posterior["c"].to_numpy()),
        ("run_stan.py", "run_stan", {"chains": 2}, lambda x: x["fit"].stan_variable("c")),
        ("run_jags.py", "run_jags", {"chains": 2, "draws": 600}, lambda x: x["draws"]["c"]),
    ],
    ids=["PyMC", "Stan", "JAGS"],
)
def test_the_model_to_copy_finds_the_exact_posterior(
    file, word, shorter, read, tmp_path, monkeypatch
):
    monkeypatch.chdir(shutil.copytree(MODELS, tmp_path / "models"))
    names = pasted(file)
    names[word] = partial(names[word], **shorter)
    exec(call(word), names)
    found = np.quantile(read(names)[..., 1], [0.05, 0.5, 0.95])
    # The log has a spread of 0.7, so 100 effective draws give these to about 15%.
    assert found == pytest.approx(EXACT[["c_low", "c", "c_high"]].tolist(), rel=0.4)
    assert found[2] < IN_FLOAT64.c_low


@pytest.mark.parametrize("method", [with_pymc, with_stan, with_jags])
def test_censoring_serves_a_deeper_table_of_rates_near_one(method):
    groups = pd.MultiIndex.from_product(
        [range(6), range(2), range(2), range(2)], names=list("abcd")
    )
    misses = np.r_[8, 30, 12, 0, 20, 5, 0, 0, 9, 14, 3, 25, np.zeros(36, int)]
    counts = pd.DataFrame({"hits": 60 - misses, "misses": misses}, groups)
    found = np.log(method(counts, "censored", chains=2).c).mean(axis=(0, 1))
    with pytest.warns(dh.UnderflowWarning):
        exact = np.log(with_deephier(counts).c)
    assert np.all(np.abs(found - exact.mean(axis=(0, 1))) < 0.4 * exact.std(axis=(0, 1)))


def test_pymc_fails_as_stored_and_the_chapters_lines_read_its_trace():
    names = pasted("pymc_censored.py", "pymc_others.py")
    names["run_pymc"] = partial(names["run_pymc"], chains=2, tune=300)
    exec(call("ordinary").replace("draws=500", "draws=300"), names)
    exec(python_blocks(prose("book/samplers"))[0], names)
    shares = dh.unreached(names["rates"], names["a"], names["b"])
    assert (
        shares.shape == names["n"].shape
        and shares.max() > 0.1
        and names["rates"].min() < 1e-308
    )
    airlines = np.median(names["trace"].posterior["c"].to_numpy()[..., 1])
    assert airlines == pytest.approx(STORED.c["PyMC"], rel=0.35) and airlines > EXACT.c_high


@pytest.mark.parametrize(
    ("name", "lengths"),
    [("Stan", {"chains": 1, "draws": 200}), ("JAGS", {}), ("truncated", {"draws": 100})],
)
def test_the_others_fail_as_stored(name, lengths):
    counts, run = flight_counts(), RUNS[name]
    draws = run.method(counts, **lengths)
    expected = summaries.have_no_hit(draws, counts, counts, run.step).sum(axis=1).mean()
    assert expected == pytest.approx(STORED.none[name], abs=3) and expected < EXACT.none - 8


@pytest.mark.parametrize("name", ["leaves out", "logistic-normal"])
def test_the_alternatives_predict_as_stored(name):
    counts, run = flight_counts(), RUNS[name]
    found = summaries.answers(run.method(counts, chains=2, draws=300), counts, run.step)
    assert found["none"] == pytest.approx(STORED.none[name], abs=2)
