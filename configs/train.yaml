defaults:
  - _self_
  - model: bilstm
  - model/encoder: lstm
  - optimizer: muon
  - trainer: default
  - logger: tensorboard
  - callbacks: none
  - hydra: default
  - experiment: none

seed: 0
out: null # a new or empty folder; null makes a dated one under checkpoints/
resume: null # a run's folder
init: null # a shipped model, a file or a run to fine-tune: it gives the weights and the shape
trust_code: false # true lets init= and resume= import the outside classes that their files name
store_words: null # null keeps the list in the run's words.txt; true in the model; false nowhere

data:
  path: null # null is the list of a model in data.teacher, or else the English one
  encoding: utf-8
  column: null # a heading or a number, for a table with words in several columns
  weights: null # the column that says how common each word is, or none; null finds it
  # What the targets are. false: the secret's letters. true: probabilities from the list and the
  # search. A model, or auto for the list's shipped one: probabilities over words that it invents.
  teacher: null # null is true with model.windows, and else false

model:
  _target_: null # a network of your own, in place of the BiLSTM (docs/training.md)

# The network that weighs whole spellings late in a game. model=plain has none.
speller:
  enabled: true
  width: 128
  blocks: 1 # two narrower ones learn no more in the same time
  dropout: 0.05 # without it, it overfits after three passes over the list
  epochs: 4.5 # a time budget ends after this many passes, so a quicker machine cannot overfit
  orders: [4, 7, 9] # of the n-gram models that it reads; the highest remembers whole stems
  words: null # on each device: one batch; null is 256 on a CPU, and 1,024 on a GPU

simulator:
  games: null # boards on each device: one batch; null is 192 on a CPU, and 512 on a GPU
  lives: 6
  greed: 8 # a guess is drawn in proportion to its chance to this power
  varied: 0.1 # the share of games with other lives and careless guesses, as people play
  turns: 1 # the most guesses that a game makes in a step; each after the first has even odds
  short: 0.0 # each letter past seven makes a word about this much rarer: short ones are the hard ones
  beam: 48 # narrower than in play: the network gains little from a wider one here
  folds: 8 # a word's evidence comes from tables without its fold; each fold costs memory
  bank: null # words that a model in data.teacher invents; null is 200,000, or 100 million on a GPU

# How the saved model plays. Null takes the package's default (docs/evaluating.md).
search:
  order: null
  beam: null
  lookahead: null
  speller: null # false plays without the speller, which is quicker
  network: null # false plays without the board network, to show what that adds
  least_weight: null # the speller weighs the spellings with this chance or more

loss:
  slots: 1.0 # the cross-entropy of each hidden slot's letter
  letters: 0.25 # that of each letter's being in the word, which is summed over the alphabet
  speller: 1.0 # the speller's, for each letter of a word
  _target_: null # a class of your own, in place of the first two (docs/training.md)

optimizer:
  lr: 0.008 # with init=, 0.03 divided by the width, unless you give another
  weight_decay: 0.05
  table_rate: 8 # the table of windows learns at this many times lr, since Adagrad's steps shrink
  warmup_steps: 100
  decay_share: 0.7 # the rate falls to zero over this last share of the budget

validation:
  games: 2000 # null plays the whole validation split
  checks: 4 # evenly spread over the budget, the last at its end

hydra:
  sweep:
    dir: ${folder:${out},checkpoints/${now:%Y-%m-%d_%H-%M-%S}}
  callbacks:
    summary:
      _target_: hangman.training.sweep.Summary
