defaults:
  - lclr_schema
  - _self_
  - data: task  # before the task, which may choose another
  - task: transliteration
  - alignments: null
  - loss: auto
  - model: auto
  - trainer: subgradient
  - solver: auto
  - experiment: null
  - override hydra/job_logging: lclr
  - override hydra/help: lclr

# The keys of every trainer. A trainer's own file adds to them.
trainer:
  C: ${oc.select:loss.default_C.subgradient,1}
  two_stage_C: ${oc.select:loss.default_C.two_stage,1}
  epochs: ${tuned.epochs}
  batch_size: null
  temperature: ${tuned.temperature}  # in the first epoch; above 0, training goes through the sum
  final_temperature: null  # in the last epoch; by default the same
  learner: null  # arguments of the learner's class that differ from these keys

# The trainer's defaults, unless the task or the model has its own. They suit features near 1.
tuned:
  batch_size: 32
  epochs: 10
  lr: null  # the task's default_lr; else 0.1, or 0.001 for a network of your own
  anchor: 0
  temperature: null  # 0, or 1 for a network of your own whose spaces have a distribution
  C:
    hinge: {two_stage: 1, subgradient: 1}
    squared_hinge: {two_stage: 1, subgradient: 1}
    logistic: {two_stage: 10, subgradient: 10}
    ranking: {two_stage: 10, subgradient: 10}
    squared_error: {two_stage: 1, subgradient: 1}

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
