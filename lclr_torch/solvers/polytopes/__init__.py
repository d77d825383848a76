"""Engines for declared rows that are a known polytope."""
