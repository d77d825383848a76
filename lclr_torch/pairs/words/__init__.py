"""Links between the words of two sentences, in one language or two."""
