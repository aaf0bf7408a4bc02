# A board network that also reads the n-gram search's predictions (the evidence). It is small
# because it is data-limited: a larger network did not raise the win rate.
width: 64 # the hidden size
blocks: 2 # residual blocks in the encoder
dropout: 0.0
evidence: true # whether the search's predictions are an input
# Rows in a hashed embedding table of the short letter windows around each slot, such as _ing.
# 0 means no table: the evidence already carries that information.
windows: 0
