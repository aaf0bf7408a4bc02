"""The BiLSTM, other encoders, the speller, and the model file."""
