# Muon for the weight matrices of the networks' blocks, row-wise Adagrad for the window embedding
# table if the model has one, and AdamW for the other weights.
_target_: hangman.training.optimizer.Muon # or any torch optimizer
