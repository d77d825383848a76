"""Approximate sums, by belief propagation between groups of rows."""
