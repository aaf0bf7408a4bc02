# Data-parallel training on every GPU of the machine. On a CPU, add trainer.devices=2.
defaults:
  - default

devices: auto
