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
  # The weight of the losses against the regulariser ½‖u‖². A network has neither.
  C: ${oc.select:loss.default_C.subgradient,1}
  # The same, for the two-stage model that training starts from.
  two_stage_C: ${oc.select:loss.default_C.two_stage,1}
  # How two-stage chooses among the heuristic's tied structures: by a fixed rule, which every solver
  # follows, or as the solver happens to. The values are rule and solver.
  two_stage_ties: rule
  # The number of epochs or, for a learner that works in rounds, the most rounds.
  epochs: ${tuned.epochs}
  # The number of examples in a step. By default it is tuned.batch_size, reduced until an epoch has
  # 20 steps.
  batch_size: null
  # The temperature T in the first epoch. Above 0, training sums over the structures, and at 0 it
  # takes the best one.
  temperature: ${tuned.temperature}
  # T in the last epoch. By default T is constant.
  final_temperature: null
  # The weight of the gold rows' mean loss, beside that of the labels. At 0, gold is only scored.
  gold_weight: ${tuned.gold_weight}
  # The number of random starts of a network of your own. Each takes up to 20 steps, and the one
  # with the least loss goes on. By default it is 4, or 1 with an encoder that is tuned. Only one
  # is made if there is gold to train on, or if the labels are answers.
  starts: null
  # Arguments for the learner's class, where they must differ from the keys of the same name.
  learner: null

# The trainer's defaults, unless the task or the model has its own. They suit features near 1.
tuned:
  # The default of trainer.batch_size.
  batch_size: 32
  # The default of trainer.epochs.
  epochs: 10
  # The default learning rate. If it is null, tuned.default_lr is used, or else 0.1 for features and
  # 0.001 for a network of your own.
  lr: null
  # The default of model.anchor. If it is null, it is one of the next two.
  anchor: null
  # The default of model.anchor when training on gold alignments, which are a better guide.
  anchor_with_gold: 0
  # The default of model.anchor otherwise.
  anchor_without_gold: 0
  # The default of trainer.gold_weight.
  gold_weight: 1.0
  # The default of trainer.temperature. If it is null, T is 1 for a network of your own whose spaces
  # have a distribution, and otherwise 0.
  temperature: null
  # The defaults of trainer.two_stage_C and trainer.C, for each loss.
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
