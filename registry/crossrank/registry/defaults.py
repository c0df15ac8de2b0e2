"""The plugins used where the user names none."""

ENCODER = "grid"
RANKER = "plsa"
MAPPER = "cca"
VERIFIER = "elm"
