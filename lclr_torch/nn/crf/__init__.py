"""A linear-chain conditional random field, as a module."""
