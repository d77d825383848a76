# A sweep runs a job on each core of this machine. It needs the extra `joblib`.
defaults:
  - joblib
  - _self_

batch_size: 1  # jobs are long, so each goes to whichever worker is free
