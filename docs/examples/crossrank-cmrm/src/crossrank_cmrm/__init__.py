"""Only registers: crossrank imports this at every start, and the ranker when it is used."""

from crossrank.core import Register, hookimpl


@hookimpl
def register_rankers(register: Register) -> None:
    register("cmrm", "crossrank_cmrm.ranker:CmrmRanker", api=1)
