"""The keys of train and evaluate, their ranges, and how a command line sets them."""
