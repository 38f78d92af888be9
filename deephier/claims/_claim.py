"""A claim, its check, and how the check's outcome becomes a verdict."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from deephier.chains import Chain

Verdict = Literal["reproduced", "sharpened", "corrected"]

# A simulated mean agrees with theory if it is within this many standard errors.
AGREES = 4.5


@dataclass(frozen=True)
class Finding:
    """Whether the poster's version holds, whether ours does if we have one, and the numbers."""

    evidence: str
    as_printed: Any
    ours: Any = None

    @property
    def verdict(self) -> str:
        if self.ours is None:
            return "reproduced" if self.as_printed else "failed"
        if not self.ours:
            return "failed"
        return "sharpened" if self.as_printed else "corrected"


@dataclass(frozen=True)
class Claim:
    """A statement of the poster in our words, with the verdict that the book gives it."""

    chapter: str
    statement: str
    verdict: Verdict
    check: Callable[[], Finding]
    note: str = ""

    def audit(self) -> Finding:
        """Run the check, and raise if it no longer supports the verdict."""
        finding = self.check()
        if finding.verdict != self.verdict:
            raise AssertionError(
                f"{self.statement} The book says {self.verdict}, but the check says "
                f"{finding.verdict}: {finding.evidence}"
            )
        return finding


def claim(
    chapter: str, verdict: Verdict, statement: str, note: str = ""
) -> Callable[[Callable[[], Finding]], Claim]:
    return lambda check: Claim(chapter, statement, verdict, check, note)


def errors_off(sample: Any, expected: Any) -> float:
    """The most standard errors by which a mean over the first axis misses `expected`."""
    values = np.asarray(sample, dtype=np.float64)
    error = values.std(axis=0, ddof=1) / np.sqrt(len(values))
    return float(np.max(np.abs(values.mean(axis=0) - expected) / error))


def drift(chain: Chain) -> float:
    """The mean of one step, in standard errors; small for a martingale."""
    x = np.asarray(chain.sample(1, size=50_000, rng=0))
    return errors_off(x[:, 1] - x[:, 0], 0)
