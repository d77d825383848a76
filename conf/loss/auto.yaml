# The loss that the model prefers, or else the one that the kind of label does.
name: ${oc.select:tuned.loss,hinge}
# The values of C that suit this loss, for two-stage and for the other learners.
default_C: ${oc.select:tuned.C.${.name},null}
