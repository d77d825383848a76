"""The tasks about two texts. They use only what a user's task may use."""
