# Logs to TensorBoard, in the run's folder.
_target_: hangman.training.loggers.Dashboard # or any Lightning logger
