"""Entailment on claims that share their words with the text, and on documents."""
