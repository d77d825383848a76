"""Is this name a transliteration of that one? For any pair of scripts."""
