"""Tasks, examples and the LCLR model, and the loop that trains it."""
