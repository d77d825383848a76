"""The figures of docs/word_alignment.md."""
