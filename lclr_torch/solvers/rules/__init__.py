"""The argmax under rows that are too wide to multiply into a diagram at once."""
