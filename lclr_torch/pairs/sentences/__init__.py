"""Tasks that match two sentences word by word and edge by edge."""
