# @package _global_
# A board network that reads only the board, and plays without the search or a speller. It trains
# on a teacher's probabilities (docs/how-it-works.md).
model:
  width: 128
  blocks: 2
  dropout: 0.0
  evidence: false
  windows: 440000 # rows in the hashed embedding table of letter windows, such as _ing
  windows_apart: true # each window has its own projection; false sums the windows' embeddings
simulator:
  games: 384 # without the search's predictions as input, the network needs larger batches
  beam: 32
  short: 0.15 # sample short words more often, since they cause most lost games
  turns: 4 # a game's boards are correlated, so a few boards from many games teach more
optimizer:
  lr: 0.007
