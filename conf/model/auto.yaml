# This is network if the task has a build_scorer of its own, and otherwise linear.
name: ${oc.select:tuned.model,linear}
anchor: ${tuned.anchor}
