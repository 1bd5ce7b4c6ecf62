"""References, coverage labels and studies."""
