"""The figures of docs/results/approximate.md."""
