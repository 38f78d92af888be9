"""Every claim of the poster, with its check or reading. The ledger and the tests run them."""

from deephier.claims import _collapse, _harm, _rate, _remedies
from deephier.claims._claim import Claim

__all__ = ["CLAIMS", "Claim"]

CLAIMS: list[Claim] = [
    value
    for module in (_harm, _collapse, _rate, _remedies)
    for value in vars(module).values()
    if isinstance(value, Claim)
]
