name: squared_hinge
default_C: ${tuned.C.squared_hinge}
