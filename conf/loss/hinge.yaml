# max(0, 1 − y·f(x)), for yes/no labels or classes.
name: hinge
default_C: ${tuned.C.hinge}
