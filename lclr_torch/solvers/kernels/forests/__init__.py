"""Matching two forests by branch and price. `search` states the method and why it is exact."""
