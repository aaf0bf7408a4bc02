_target_: hangman.training.optimizer.AdamW # or any torch optimizer
