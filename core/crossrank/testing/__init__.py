"""The conformance checks that ``crossrank plugins check`` runs, for a plugin's own tests::

@pytest.mark.parametrize("check", checks_for(MyRanker()), ids=str)
def test_conformance(check):
    check()
"""

from crossrank.testing.outcomes import Check, CheckFailed, run_checks
from crossrank.testing.problems import planted
from crossrank.testing.suites import checks_for

__all__ = ["Check", "CheckFailed", "checks_for", "planted", "run_checks"]
