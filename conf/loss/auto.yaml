# The loss that the model prefers, or else the kind of label: hinge, logistic or squared_error.
name: ${oc.select:tuned.loss,hinge}
default_C: ${oc.select:tuned.C.${.name},null}
