_target_: hangman.training.loggers.Dashboard # or any Lightning logger
