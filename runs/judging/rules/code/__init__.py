"""Reads inline scripts: Python by its syntax tree, other languages by their calls and strings."""
