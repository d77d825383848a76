name: ranking  # each yes against the noes that share its first text, or its group
default_C: ${tuned.C.ranking}
