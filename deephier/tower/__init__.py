"""Non-negative numbers of any smallness."""

from deephier.tower._array import Tower

__all__ = ["Tower"]
