"""Dynamic programs that are written in Python, one step at a time."""
