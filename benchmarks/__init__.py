"""Measurements against the project's budgets. Run them with `make bench`."""

from typing import NamedTuple


class Result(NamedTuple):
    name: str
    value: float
    budget: float
    unit: str
    detail: str = ""
