_target_: squashed.Squashed
height: 3
