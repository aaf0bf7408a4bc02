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
out: null # the run's folder, new or empty; null makes a dated one under checkpoints/
resume: null # the folder of a run to continue
init: null # a shipped model, model file or run to fine-tune; sets the weights and the architecture
trust_code: false # true lets the files of init=, resume= and data.teacher= import custom classes
# Where the word list is saved. null: the run's words.txt. true: the model file. false: nowhere.
store_words: null

data:
  path: null # the word list; null uses the teacher model's list, or else the English one
  encoding: utf-8
  column: null # the heading or number of the words' column, if a table has several candidates
  weights: null # the column of word frequencies; none ignores them, and null detects the column
  # The source of the training targets:
  #   false    the secret word's own letters
  #   true     letter probabilities from the word list and the n-gram search
  #   a model  distillation: letter probabilities over a bank of words that the model generates
  #   auto     distillation from the shipped model that was trained on this list
  #   null     true if model.windows is above 0, and otherwise false
  teacher: null

# The board network, which predicts letters from a board. configs/model/ holds its other keys.
model:
  _target_: null # your own network class, in place of the BiLSTM (docs/training.md)

# A character-level LSTM that rescores the search's spellings late in a game. model=plain has none.
speller:
  enabled: true
  width: 128 # the hidden size
  blocks: 1 # two narrower blocks learn no more in the same time
  dropout: 0.05 # without dropout, the speller overfits after three epochs
  # Without trainer.max_steps, the run also ends after this many epochs over the word list (but not
  # before step 1,000), so that a faster machine does not overfit.
  epochs: 4.5
  orders: [4, 7, 9] # the orders of the n-gram models that it reads; order 9 memorizes whole stems
  words: null # the batch size per device, in words; null is 256 on a CPU, and 1,024 on a GPU

# The simulated games that the board network trains on.
simulator:
  games: null # the batch size per device, in boards; null is 192 on a CPU, and 512 on a GPU
  lives: 6
  greed: 8 # inverse temperature: a guess is sampled in proportion to probability ** greed
  varied: 0.1 # the fraction of games with random lives and noisier guesses, as people play
  turns: 1 # the most guesses per game between batches; each extra one is made with probability 0.5
  # Favours short words, which are the hardest: each letter past the seventh multiplies a word's
  # sampling weight by exp(-short).
  short: 0.0
  beam: 48 # the search's beam width in training; narrower than in play, as a wider one adds little
  # Cross-validation folds. Each secret is searched with n-gram tables that exclude its fold, so it
  # is unseen. More folds cost more memory.
  folds: 8
  bank: null # words that a teacher model generates; null is 200,000 on a CPU, 100 million on a GPU

# How the saved model plays. Null takes the default in brackets or, with init=, that model's value.
search:
  order: null # the order of the search's n-gram models [7]
  beam: null # the beam width: spellings kept in each direction [256]
  lookahead: null # how many top letters are compared by rollouts; 0 guesses the likeliest [5]
  speller: null # false plays without the speller, which is faster [true]
  network: null # false plays without the board network, as an ablation [true]
  least_weight: null # the speller rescores only spellings with at least this probability [0.01]

# The weights of the loss's terms.
loss:
  slots: 1.0 # the cross-entropy of each blank's letter
  letters: 0.25 # the binary cross-entropy of "this letter is in the word", summed over the alphabet
  speller: 1.0 # the speller's cross-entropy per letter
  _target_: null # your own loss class, in place of slots and letters (docs/training.md)

optimizer:
  lr: 0.008 # the peak learning rate; init= caps it at 0.03 / model.width, unless you set it
  weight_decay: 0.05 # applies only to the weight matrices of the networks' blocks
  table_rate: 8 # multiplies lr for the window embedding table, since its Adagrad steps shrink
  warmup_steps: 100
  decay_share: 0.7 # the learning rate falls linearly to zero over this final fraction of the budget

validation:
  games: 2000 # held-out words to play; null plays the whole validation split
  checks: 4 # validations per run, evenly spaced over the budget, with the last at its end

hydra:
  sweep:
    dir: ${folder:${out},checkpoints/${now:%Y-%m-%d_%H-%M-%S}}
  callbacks:
    summary:
      _target_: hangman.training.sweep.Summary
