# A softmax of each positive against the negatives that share its first text, or its group.
name: ranking
default_C: ${tuned.C.ranking}
