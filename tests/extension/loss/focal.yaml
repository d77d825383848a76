_target_: focal.Focal
gamma: 1
