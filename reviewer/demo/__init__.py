"""What `serve --demo` shows a newcomer."""
