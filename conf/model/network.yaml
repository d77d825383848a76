name: network  # the task's own build_scorer()
