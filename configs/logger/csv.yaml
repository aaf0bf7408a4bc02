# Logs to metrics.csv in the run's folder.
_target_: hangman.training.loggers.Table
