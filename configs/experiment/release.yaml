# @package _global_
# The recipe of the shipped `challenge` model. The budget is in steps, so that the result does not
# depend on the machine's speed.

# Save no word list: the English one ships separately, and the challenge's may not be redistributed.
store_words: false
speller:
  words: 256
  dropout: 0.1 # this run is eight epochs, and the speller would start to overfit after three
simulator:
  games: 128
  beam: 64
search:
  order: 9 # the speller needs the order-9 tables anyway
optimizer:
  weight_decay: 0.08
validation:
  games: null
  checks: 1
trainer:
  max_time: null
  max_steps: 6500
