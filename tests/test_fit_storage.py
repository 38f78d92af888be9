"""Fits that were saved by any release open, and predict what they predicted then."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

DATA = Path(__file__).with_name("data")
# Release 0.2.0 (a9d903d) wrote both files. Never write them again.
RELEASED = json.loads((DATA / "fits-0.2.json").read_text(encoding="utf-8"))


def released(name):
    return pickle.loads((DATA / "fits-0.2.pickle").read_bytes())[name]


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_fit_opens_whole_and_can_be_saved_again(name):
    then = RELEASED[name]
    paths, outcomes = then["paths"], then["outcomes"]
    for fitted in (released(name), pickle.loads(pickle.dumps(released(name)))):
        np.testing.assert_allclose(fitted.predict(paths), then["predict"], rtol=1e-12)
        logs = fitted.log_predictive(paths, outcomes)
        np.testing.assert_allclose(logs, then["log_predictive"], rtol=1e-12)
        drawn = np.asarray(fitted.sample(paths, 2000, rng=0))
        np.testing.assert_allclose(drawn.mean(axis=0), then["predict"], atol=0.04)
        assert fitted.trace.tolist() == then["trace"] and "Posterior" in repr(fitted)
        assert (fitted.warmup, fitted.samples) == (then["warmup"], then["samples"])


def test_a_released_fit_keeps_its_columns():
    with pytest.raises(ValueError, match="columns in the order"):
        released("DataFrame").predict(pd.DataFrame({"shop": [1], "region": ["north"]}))
