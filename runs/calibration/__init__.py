"""Back-tests, audit sampling and agreement."""
