"""The bundled rankers."""

from crossrank.core import Register, hookimpl


@hookimpl
def register_rankers(register: Register) -> None:
    register("plsa", f"{__name__}.plsa:Plsa")
