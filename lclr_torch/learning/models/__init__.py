"""Kinds of model: how each is built, started, saved and explained. One file for each kind."""
