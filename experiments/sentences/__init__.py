"""The figures of docs/sentences.md."""
