import os
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock
from hypothesis import settings

import deephier as dh

# The workers of `make test` fill the cores already.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if isinstance(item, pytest.DoctestItem):  # as a reader pastes it: with nothing else
            item.dtest.globs = {"np": np, "dh": dh, "__name__": "__main__"}
        if {"site", "browser"} & set(getattr(item, "fixturenames", ())):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def site():
    """The tests' own build, unless DEEPHIER_SITE names one. Workers take turns at it."""
    # These take seconds to import, which every run would otherwise pay before it starts.
    from book._tools import runs
    from book._tools.contents import NOTEBOOKS, ROOT
    from book._tools.harness import build_book

    folder = ROOT / "_build" / "tests"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        if existing := os.environ.get("DEEPHIER_SITE"):
            runs.complete(runs.plan(ROOT, [ROOT / f"{p}.ipynb" for p in NOTEBOOKS]), print)
            return Path(existing).resolve()
        return build_book(folder)
