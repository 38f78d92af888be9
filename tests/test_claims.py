import dataclasses

import pytest

from deephier import theory
from deephier.claims import CLAIMS


@pytest.mark.parametrize("claim", CLAIMS, ids=lambda claim: claim.check.__name__)
def test_each_check_supports_its_verdict(claim):
    assert claim.audit().verdict == claim.verdict


def test_a_claim_that_stops_holding_raises(monkeypatch):
    with pytest.raises(AssertionError, match="the check says sharpened"):
        dataclasses.replace(CLAIMS[0], verdict="reproduced").audit()
    monkeypatch.setattr(theory, "lemma_probability", lambda shapes: shapes * 0.1)
    with pytest.raises(AssertionError, match="the check says failed"):
        CLAIMS[0].audit()
