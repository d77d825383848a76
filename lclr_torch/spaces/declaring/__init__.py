"""From constraints as users write them to sparse rows."""
