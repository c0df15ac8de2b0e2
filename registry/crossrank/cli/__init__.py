"""The command line: a short file for each command."""
