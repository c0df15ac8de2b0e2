"""Photos and sidecars on disk: finding them, and reading and writing their keywords."""
