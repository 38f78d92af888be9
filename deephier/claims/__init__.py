"""Every claim of the poster, each with a check. The book's ledger and the tests run them."""

from deephier.claims import _problem, _remedies
from deephier.claims._claim import Claim

__all__ = ["CLAIMS"]

CLAIMS: list[Claim] = [
    value
    for module in (_problem, _remedies)
    for value in vars(module).values()
    if isinstance(value, Claim)
]
