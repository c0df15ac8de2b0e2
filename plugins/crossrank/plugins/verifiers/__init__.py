"""The bundled verifiers."""

from crossrank.core import Register, hookimpl


@hookimpl
def register_verifiers(register: Register) -> None:
    register("elm", f"{__name__}.elm.settings:Elm")
