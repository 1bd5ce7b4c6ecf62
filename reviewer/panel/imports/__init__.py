"""Uploading transcripts, and downloading runs."""
