"""From plugins to results: fitting, pairing, ranking and evaluation."""
