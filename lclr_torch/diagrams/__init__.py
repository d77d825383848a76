"""Decision diagrams: compiling rows into them, and the passes over them."""
