"""The bundled encoders."""

from crossrank.core import Register, hookimpl


@hookimpl
def register_encoders(register: Register) -> None:
    register("grid", f"{__name__}.grid:Grid")
