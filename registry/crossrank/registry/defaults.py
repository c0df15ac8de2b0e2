"""The plugins used where the user names none."""

ENCODER = "dinov2"
RANKER = "plsa"
MAPPER = "cca"
VERIFIER = "elm"
