# The loss that the model prefers, or else the one that the kind of label does.
name: ${oc.select:tuned.loss,hinge}
default_C: ${oc.select:tuned.C.${.name},null}
