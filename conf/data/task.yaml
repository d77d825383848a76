# The rows that the task's own data() returns.
defaults:
  - /corpus_schema@_here_
  - _self_

name: task
