defaults:
  - lclr_schema
  - _self_
  - data: task  # before the task, which may choose another
  - task: transliteration
  - alignments: null
  - loss: hinge  # before the model, which may choose another
  - model: linear
  - trainer: subgradient
  - solver: auto
  - experiment: null
  - override hydra/job_logging: lclr
  - override hydra/help: lclr

# The trainer's defaults, unless the task or the model has its own. They suit features near 1.
tuned:
  batch_size: 32
  epochs: 10
  lr: 0.1
  C:
    hinge: {two_stage: 1, subgradient: 1}
    squared_hinge: {two_stage: 1, subgradient: 1}
    logistic: {two_stage: 10, subgradient: 10}

hydra:
  job:
    name: train
  run:
    dir: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S.%f}
  sweep:
    dir: multirun/${now:%Y-%m-%d}/${now:%H-%M-%S.%f}
  # Each job writes its own resolved config.yaml, once it knows that the folder is free.
  output_subdir: null
  hydra_logging:
    handlers:
      console:
        stream: ext://sys.stderr
