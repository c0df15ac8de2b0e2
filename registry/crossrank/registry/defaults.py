"""The plugins used where the user names none."""

ENCODER = "dinov2"
RANKER = "ridge"
MAPPER = "ridge"
VERIFIER = "elm"
