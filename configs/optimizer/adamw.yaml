# AdamW, with row-wise Adagrad for the window embedding table if the model has one.
_target_: hangman.training.optimizer.AdamW # or any torch optimizer
