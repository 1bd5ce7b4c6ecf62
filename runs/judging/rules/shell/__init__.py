"""Reads a shell command: its syntax, its expansions, and what each program in it would do."""
