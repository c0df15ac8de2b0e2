"""Datasets, and the views of them that plugins receive."""
