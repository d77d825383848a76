"""Kinds of label: how they are read, predicted and scored. One file for each kind."""
