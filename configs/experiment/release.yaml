# @package _global_
# The recipe of the shipped challenge model. A step budget, so that no clock changes it.
store_words: false # the English list ships beside them, and the challenge's may not be passed on
speller:
  words: 256
  dropout: 0.1 # it would start to overfit after three epochs, and this is eight
simulator:
  games: 128
  beam: 64
search:
  order: 9 # the speller needs these tables anyway
optimizer:
  weight_decay: 0.08
validation:
  games: null
  checks: 1
trainer:
  max_time: null
  max_steps: 6500
