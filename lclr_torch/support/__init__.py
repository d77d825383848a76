"""Plumbing that every storey uses: compiling, atomic files, signals, class lookup and HTML."""
