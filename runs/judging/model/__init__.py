"""The model judge."""
