"""Pictures of structures, in which a user's text stays text."""
