"""Mathematics that more than one plugin needs."""
