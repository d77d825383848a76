"""The figures of docs/results/sentences.md."""
