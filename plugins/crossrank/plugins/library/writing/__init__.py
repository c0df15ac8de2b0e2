"""What ``tag --write``, ``--undo`` and ``--exiftool`` do."""
