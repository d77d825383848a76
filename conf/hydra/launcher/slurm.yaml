# A sweep runs as a Slurm job array. It needs the extra `submitit`. Set hydra.launcher.partition and
# the like.
defaults:
  - submitit_slurm
  - _self_

cpus_per_task: 2
mem_gb: 8
timeout_min: 240
max_num_timeout: 20  # a job that runs out of time is requeued, as one that is pre-empted is
setup:
  - export OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK
