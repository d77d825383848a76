"""Rows: the tables that they are read from, their splits, and downloads."""
