import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.browser.tools import build_book

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """A fresh build, unless DEEPHIER_SITE names one to reuse."""
    if existing := os.environ.get("DEEPHIER_SITE"):
        return Path(existing).resolve()
    return build_book(tmp_path_factory.mktemp("book"))
