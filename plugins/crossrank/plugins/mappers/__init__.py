"""The bundled mappers."""

from crossrank.core import Register, hookimpl


@hookimpl
def register_mappers(register: Register) -> None:
    register("cca", f"{__name__}.cca:Cca")
    register("kcca", f"{__name__}.kcca:Kcca")
    register("mllm", f"{__name__}.mllm.settings:Mllm")
    register("ridge", f"{__name__}.ridge:Ridge")
