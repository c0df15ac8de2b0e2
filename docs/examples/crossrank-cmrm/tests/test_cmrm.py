import pytest
from crossrank_cmrm.ranker import CmrmRanker

from crossrank.testing import Check, checks_for


@pytest.mark.parametrize("check", checks_for(CmrmRanker()), ids=str)
def test_conformance(check: Check) -> None:
    check()
