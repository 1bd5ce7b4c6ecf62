"""A reader per transcript format, serving both live traffic and imports."""
