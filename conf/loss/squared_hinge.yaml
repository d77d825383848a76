# The square of the hinge loss, as in the paper.
name: squared_hinge
default_C: ${tuned.C.squared_hinge}
