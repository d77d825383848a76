"""What `lclr report` makes of a folder of runs. It reads their files, and loads no model."""
