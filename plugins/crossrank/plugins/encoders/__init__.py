"""The bundled encoders."""

from crossrank.core import Register, hookimpl


@hookimpl
def register_encoders(register: Register) -> None:
    register("grid", f"{__name__}.grid:Grid")
    register("dinov2", f"{__name__}.pretrained.dinov2:Dinov2")
    register("siglip", f"{__name__}.pretrained.siglip:Siglip")
    register("minilm", f"{__name__}.pretrained.minilm:MiniLM")
