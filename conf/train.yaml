defaults:
  - lclr_schema
  - _self_
  - data: cldr  # before the task, which may choose another
  - task: transliteration
  - alignments: null
  - loss: hinge  # before the model, which may choose another
  - model: linear
  - trainer: subgradient
  - solver: auto
  - experiment: null
  - override hydra/job_logging: lclr
  - override hydra/help: lclr

hydra:
  job:
    name: train
  run:
    dir: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S.%f}
  # Each job writes its own resolved config.yaml, once it knows that the folder is free.
  output_subdir: null
  hydra_logging:
    handlers:
      console:
        stream: ext://sys.stderr
