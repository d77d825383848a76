name: hinge
default_C: ${tuned.C.hinge}
