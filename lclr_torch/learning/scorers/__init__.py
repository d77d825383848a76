"""Scorers, and what the model adds to their scores."""
