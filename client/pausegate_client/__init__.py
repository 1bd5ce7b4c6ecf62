"""Asks a Pausegate server before an agent acts."""
