"""Files of pairs, of lists of texts, and of gold links."""
