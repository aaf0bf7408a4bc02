# Residual blocks of a bidirectional GRU and an MLP.
_target_: hangman.models.bilstm.GRUEncoder # or a class of your own (docs/training.md)
