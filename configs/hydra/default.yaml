# A run keeps its own folder and logs, so Hydra makes none.
defaults:
  - override job_logging: none
  - override hydra_logging: none

run:
  dir: .
sweep:
  dir: ${folder:${out},checkpoints/${now:%Y-%m-%d_%H-%M-%S}}
  subdir: .
output_subdir: null
