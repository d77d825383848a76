"""Scores in, proven argmax out. NumPy only."""
