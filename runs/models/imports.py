"""What is known of imported files and of live uploads."""
