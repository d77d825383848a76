# The loss on gold structures, for labels=none. It is the conditional log loss if the spaces have a
# distribution, and otherwise the structured hinge.
name: gold
