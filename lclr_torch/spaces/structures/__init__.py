"""The built-in structures, one file each."""
