"""The named corpora."""
