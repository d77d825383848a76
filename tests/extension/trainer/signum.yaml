_target_: signum.Signum
rate: 0.02
epochs: 3
