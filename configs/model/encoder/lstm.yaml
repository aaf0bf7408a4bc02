# Residual blocks of a bidirectional LSTM and an MLP.
_target_: hangman.models.bilstm.LSTMEncoder # or a class of your own (docs/training.md)
