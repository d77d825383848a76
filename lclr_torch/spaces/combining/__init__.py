"""New spaces from old ones: `&` and `softly`."""
