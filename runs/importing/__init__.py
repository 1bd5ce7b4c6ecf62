"""Turns transcript files into runs, and runs back into files."""
