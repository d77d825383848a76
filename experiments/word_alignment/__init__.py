"""The figures of docs/results/word_alignment.md."""
