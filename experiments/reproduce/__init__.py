"""`make reproduce`: the paper's tables, from raw data to docs/results/paper.md."""
