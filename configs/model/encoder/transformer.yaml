# Residual blocks of self-attention and an MLP.
_target_: hangman.models.encoders.Transformer # or a class of your own (docs/training.md)
heads: 4 # attention heads
