# The network that the task's own build_scorer() returns.
name: network
