"""The bundled rankers."""

from crossrank.core import Register, hookimpl


@hookimpl
def register_rankers(register: Register) -> None:
    register("bayes", f"{__name__}.bayes:Bayes")
    register("frequency", f"{__name__}.frequency:Frequency")
    register("knn", f"{__name__}.knn:Knn")
    register("latent", f"{__name__}.latent:Latent")
    register("mlr", f"{__name__}.mlr:Mlr")
    register("plsa", f"{__name__}.plsa:Plsa")
