"""The keyless judge."""
