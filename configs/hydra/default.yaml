# A run keeps its own folder and logs, so Hydra makes none.
defaults:
  - override job_logging: none
  - override hydra_logging: none

run:
  dir: .
sweep:
  subdir: .
output_subdir: null
