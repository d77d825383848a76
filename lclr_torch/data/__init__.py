"""File readers and named corpora."""
