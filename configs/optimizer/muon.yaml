# Muon for the encoder's matrices, and AdamW for the other weights.
_target_: hangman.training.optimizer.Muon # or any torch optimizer
